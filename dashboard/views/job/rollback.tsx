import { useState } from "preact/hooks";
import { KEPT_BECAUSE } from "../../../src/core/rollback-words.ts";
import { formatCount, plural } from "../../../src/core/text.ts";
import { post } from "../../data/api.ts";
import { within } from "../../data/projects.ts";
import type { Job, Rollback } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { useReader } from "../../data/use-read.ts";
import { Badge, type Tone } from "../../parts/badge.tsx";
import { Dialog } from "../../parts/dialog.tsx";
import { Switch } from "../../parts/forms.tsx";
import { Loaded, Problem } from "../../parts/states.tsx";
import { Path } from "../../parts/text.tsx";

const SCOPES = [
  ["task_start", "Everything"],
  ["last_operation", "Last operation"],
  ["undo", "Undo"],
] as const;
type Scope = (typeof SCOPES)[number][0];

const MAX_PATHS = 200;

interface Props {
  job: Job;
  onClose(): void;
  /** A handoff's option, which rolls everything back and cancels the job. */
  instead?: (confirmed: Confirmed) => Promise<void>;
}

export interface Confirmed {
  /** The digest of the preview that the person saw. */
  confirm: string | undefined;
  keep: readonly string[];
}

export function RollbackDialog({ job, onClose, instead }: Props) {
  const [scope, setScope] = useState<Scope>("task_start");
  const [keep, setKeep] = useState<readonly string[]>([]);
  const [done, setDone] = useState<Rollback | null>(null);
  const { run, busy, error } = useAction();
  const path = within(job, `jobs/${job.id}/rollback`);
  // Not live: what is confirmed must be what was read.
  const preview = useReader(scope, () => post<Rollback>(path, { scope, keep }), false);
  const count = preview.data ? countOf(preview.data) : 0;
  const off = busy || preview.busy || !preview.data || (count === 0 && !instead);

  async function apply(): Promise<void> {
    const confirm = preview.data?.digest;
    // If the files have changed since the preview, nothing is done, and the person gets a new one.
    function previewAgain(thrown: unknown): never {
      preview.again();
      throw thrown;
    }
    if (instead) return instead({ confirm, keep }).then(onClose, previewAgain);
    const answer = await post<Rollback>(path, { scope, confirm, keep }).catch(previewAgain);
    if (answer.applied) setDone(answer);
    else preview.again();
  }
  function choose(next: Scope): void {
    setScope(next);
    setKeep([]);
    setDone(null);
  }
  function toggle(file: string): void {
    setKeep(keep.includes(file) ? keep.filter((each) => each !== file) : [...keep, file]);
    preview.again();
  }

  const verb = instead ? "Roll back and cancel" : scope === "undo" ? "Bring back" : "Roll back";
  return (
    <Dialog
      title={done ? (scope === "undo" ? "The rollback is undone" : "Rolled back") : "Roll back"}
      onClose={onClose}
    >
      {!instead && !done && <Switch label="What to roll back" choices={SCOPES} value={scope} onChange={choose} />}
      {done ? (
        <Plan plan={done} keep={keep} />
      ) : (
        <Loaded read={preview} what="the preview" none="There is nothing to roll back">
          {(plan) => <Plan plan={plan} keep={keep} onToggle={toggle} />}
        </Loaded>
      )}
      <Problem text={error} />
      <footer>
        {done && scope !== "undo" && (
          <button type="button" onClick={() => choose("undo")}>
            Undo
          </button>
        )}
        {/* One element in both states, so that it keeps the focus. */}
        <button
          type="button"
          class={done ? "primary" : "danger"}
          aria-disabled={!done && off}
          onClick={() => (done ? onClose() : off || run(apply))}
        >
          {done ? "Done" : instead || count === 0 ? verb : `${verb} ${plural(count, "path")}`}
        </button>
      </footer>
    </Dialog>
  );
}

function countOf({ restored, removed, git }: Rollback): number {
  return restored.length + removed.length + git.filter(({ action }) => action !== "keep").length;
}

interface PlanProps {
  plan: Rollback;
  keep: readonly string[];
  onToggle?(path: string): void;
}

function Plan({ plan, keep, onToggle }: PlanProps) {
  const { applied, restored, removed, conflicts, uncovered, git, uncertain, kept } = plan;
  const row = (tone: Tone, verb: string, path: string, why?: string) => ({ tone, verb, path, why });
  const doubted = new Set(uncertain);
  const step = (isRemoval: boolean, path: string, detail?: string) => {
    const verb = isRemoval ? "remove" : "restore";
    const why = [detail, doubted.has(path) && "It changed while a script ran, so it may be yours."].filter(Boolean);
    return row(isRemoval ? "bad" : "info", applied ? `${verb}d` : verb, path, why.join(". "));
  };
  const steps = [
    ...removed.map((path) => step(true, path)),
    ...restored.map((path) => step(false, path)),
    ...git.flatMap(({ action, path, detail }) => (action === "keep" ? [] : step(action === "remove", path, detail))),
  ];
  const outcomes = [...conflicts, ...git];
  const staying = outcomes.flatMap(({ path, reason }) =>
    reason ? row("warn", applied ? "kept" : "keep", path, sentenceOf(KEPT_BECAUSE[reason])) : [],
  );
  const spared = new Set(outcomes.flatMap(({ path, reason }) => (reason === "spared" ? path : [])));
  const isChoice = ({ path }: { path: string }): boolean => doubted.has(path) || spared.has(path);
  // What will not be put back, or may be the person's own, comes first, since it is what they would not expect.
  const rows = [
    ...staying.filter((each) => !isChoice(each)),
    // By name, so that a row stays in its place when it is ticked.
    ...[...staying, ...steps].filter(isChoice).sort((a, b) => a.path.localeCompare(b.path)),
    ...uncovered.map(({ path, reason }) =>
      row("quiet", applied ? "left" : "leave", path, `No snapshot holds it (${reason.replaceAll("_", " ")}).`),
    ),
    ...steps.filter(({ path }) => !doubted.has(path)),
  ];
  const summary = applied
    ? `${restored.length} restored, ${removed.length} removed, ${conflicts.length} kept.`
    : countOf(plan) > 0
      ? "This is a preview. Your own edits are kept, and a rollback can be undone."
      : "There is nothing to roll back.";
  return (
    <>
      <p role="status">{summary}</p>
      {kept && (
        <p class="muted small">
          Copies of what may be yours {applied ? "are" : "will be"} in <Path path={kept} />
        </p>
      )}
      <ul class="plan">
        {rows.slice(0, MAX_PATHS).map(({ tone, verb, path, why }) => (
          <li key={isChoice({ path }) ? path : verb + path + why}>
            <Badge tone={tone}>{verb}</Badge>
            <div>
              <Path path={path} />
              {why && <p class="muted small">{why}</p>}
              {onToggle && isChoice({ path }) && (
                <label class="tick small">
                  <input
                    type="checkbox"
                    aria-label={`Keep ${path} as it is`}
                    checked={keep.includes(path)}
                    onChange={() => onToggle(path)}
                  />
                  Keep it as it is
                </label>
              )}
            </div>
          </li>
        ))}
      </ul>
      {rows.length > MAX_PATHS && (
        <p class="muted small">
          And {formatCount(rows.length - MAX_PATHS)} more. <code>belay rollback --dry-run</code> lists them all.
        </p>
      )}
    </>
  );
}

function sentenceOf(words: string): string {
  return `${words.charAt(0).toUpperCase()}${words.slice(1)}.`;
}
