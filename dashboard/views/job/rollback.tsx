import { useState } from "preact/hooks";
import { formatCount, plural } from "../../../src/core/text.ts";
import { post } from "../../data/api.ts";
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

const KEPT_BECAUSE = {
  changed: "Someone else changed it since.",
  not_empty: "It holds something that stays.",
  no_parent: "Its folder is gone.",
  not_saved: "Its earlier content was never saved.",
};
const MAX_PATHS = 200;

interface Props {
  job: Job;
  onClose(): void;
  /** A handoff's option, which rolls everything back and cancels the job. */
  instead?: (digest: string | undefined) => Promise<void>;
}

export function RollbackDialog({ job, onClose, instead }: Props) {
  const [scope, setScope] = useState<Scope>("task_start");
  const [done, setDone] = useState<Rollback | null>(null);
  const { run, busy, error } = useAction();
  const path = `jobs/${job.id}/rollback`;
  // Not live: what is confirmed must be what was read.
  const preview = useReader(scope, () => post<Rollback>(path, { scope }), false);
  const count = preview.data ? preview.data.restored.length + preview.data.removed.length : 0;
  const off = busy || preview.busy || !preview.data || (count === 0 && !instead);

  async function apply(): Promise<void> {
    const confirm = preview.data?.digest;
    // If the files have changed since the preview, nothing is done, and the person gets a new one.
    function previewAgain(thrown: unknown): never {
      preview.again();
      throw thrown;
    }
    if (instead) return instead(confirm).then(onClose, previewAgain);
    const answer = await post<Rollback>(path, { scope, confirm }).catch(previewAgain);
    if (answer.applied) setDone(answer);
    else preview.again();
  }
  function reverse(): void {
    setScope(scope === "undo" ? "task_start" : "undo");
    setDone(null);
  }

  const verb = instead ? "Roll back and cancel" : scope === "undo" ? "Bring back" : "Roll back";
  return (
    <Dialog
      title={done ? (scope === "undo" ? "The rollback is undone" : "Rolled back") : "Roll back"}
      onClose={onClose}
    >
      {!instead && !done && <Switch label="What to roll back" choices={SCOPES} value={scope} onChange={setScope} />}
      {done ? (
        <Plan plan={done} />
      ) : (
        <Loaded read={preview} what="the preview">
          {(plan) => <Plan plan={plan} />}
        </Loaded>
      )}
      <Problem text={error} />
      <footer>
        {done && scope !== "undo" && (
          <button type="button" onClick={reverse}>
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

function Plan({ plan: { applied, restored, removed, conflicts, uncovered } }: { plan: Rollback }) {
  const row = (tone: Tone, verb: string, path: string, why?: string) => ({ tone, verb, path, why });
  // What will not be put back comes first, since it is what a person would not expect.
  const rows = [
    ...conflicts.map(({ path, reason }) => row("warn", applied ? "kept" : "keep", path, KEPT_BECAUSE[reason])),
    ...uncovered.map(({ path, reason }) =>
      row("quiet", applied ? "left" : "leave", path, `No snapshot holds it (${reason.replaceAll("_", " ")}).`),
    ),
    ...removed.map((path) => row("bad", applied ? "removed" : "remove", path)),
    ...restored.map((path) => row("info", applied ? "restored" : "restore", path)),
  ];
  const summary = applied
    ? `${restored.length} restored, ${removed.length} removed, ${conflicts.length} kept.`
    : restored.length + removed.length > 0
      ? "This is a preview. Your own edits are kept, and a rollback can be undone."
      : "There is nothing to roll back.";
  return (
    <>
      <p role="status">{summary}</p>
      <ul class="plan">
        {rows.slice(0, MAX_PATHS).map(({ tone, verb, path, why }) => (
          <li key={verb + path}>
            <Badge tone={tone}>{verb}</Badge>
            <div>
              <Path path={path} />
              {why && <p class="muted small">{why}</p>}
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
