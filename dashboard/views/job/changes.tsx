import { useMemo, useState } from "preact/hooks";
import { describeKeys } from "../../../src/core/audit/changed-keys.ts";
import { listOf, plural } from "../../../src/core/text.ts";
import { get } from "../../data/api.ts";
import type { Diff, Job } from "../../data/types.ts";
import { useReader } from "../../data/use-read.ts";
import { Badge } from "../../parts/badge.tsx";
import { Empty, Loaded } from "../../parts/states.tsx";
import { Exact, Path } from "../../parts/text.tsx";
import { type FilePatch, parsePatch } from "./patch.ts";

/** Files past this many lines in all start closed, and a closed one is not rendered. */
const OPEN_LINES = 1500;
/** An open file grows by this many lines at a time, since a hundred thousand would freeze the tab. */
const PAGE_LINES = 2000;
const SIGNS = { added: "+", removed: "−", same: "", hunk: "", meta: "" };
const CHANGE_TONES = { added: "good", modified: "quiet", deleted: "bad" } as const;

export function Changes({ job }: { job: Job }) {
  const running = job.state === "running";
  // A diff is costly, and shares a lock with the agent's calls. So while the job runs, it is read only when asked for.
  const key = running ? job.id : `${job.id} ${job.updated_at} ${job.changes?.count}`;
  const read = useReader(key, (signal) => get<Diff>(`jobs/${job.id}/diff`, signal), false);
  return (
    <Loaded read={read} what="the diff">
      {(diff) => (
        <div class="changes">
          {running && (
            <div class="spread">
              <p class="muted small">The job is running, and may have changed more since.</p>
              <button type="button" aria-disabled={read.busy} onClick={() => read.busy || read.again()}>
                Refresh
              </button>
            </div>
          )}
          <Files diff={diff} id={job.id} />
        </div>
      )}
    </Loaded>
  );
}

function Files({ diff, id }: { diff: Diff; id: string }) {
  const { changes, patch, uncovered, cut, secret_files: secretFiles } = diff;
  const files = useMemo(() => parsePatch(patch), [patch]);
  const kinds = new Map(changes.map(({ path, change }) => [path, change]));
  const patched = new Set([...files.map(({ name }) => name), ...secretFiles.map(({ path }) => path)]);
  const others = changes.filter(({ path }) => !patched.has(path)).map(({ path, change }) => `${path} (${change})`);
  const gaps = uncovered.map(({ path, reason }) => `${path} (${reason.replaceAll("_", " ")})`);
  let lines = 0;
  return (
    <>
      {changes.length === 0 && (
        <Empty title="No changes">This job has changed no file, or its changes were rolled back.</Empty>
      )}
      {files.map((file) => {
        lines += file.lines.length;
        return (
          <File
            key={file.name}
            file={file}
            change={kinds.get(file.name)}
            startsOpen={lines <= OPEN_LINES}
            partial={cut && file === files.at(-1)}
          />
        );
      })}
      {secretFiles.map(({ path, keys }) => (
        <p key={path} class="note">
          <Path path={path} /> was {kinds.get(path)}. It holds secrets, so its content is not shown.{" "}
          <Exact text={describeKeys(keys)} />
        </p>
      ))}
      {cut && (
        <p class="note warn">
          The patch is cut here. <code>belay diff {id}</code> prints all of it.
        </p>
      )}
      {others.length > 0 && (
        <p class="muted small">
          {plural(others.length, "more path")}: <Exact text={listOf(others, 50)} />
        </p>
      )}
      {gaps.length > 0 && (
        <p class="muted small">
          Not covered by snapshots: <Exact text={listOf(gaps, 20)} />
        </p>
      )}
    </>
  );
}

interface FileProps {
  file: FilePatch;
  change: keyof typeof CHANGE_TONES | undefined;
  startsOpen: boolean;
  /** The patch was cut in this file, so it may have more lines than are counted. */
  partial: boolean;
}

function File({ file, change, startsOpen, partial }: FileProps) {
  const [shown, setShown] = useState(PAGE_LINES);
  const hidden = file.lines.length - shown;
  const [open, setOpen] = useState(startsOpen);
  const body = useMemo(
    () =>
      open &&
      file.lines.slice(0, shown).map(({ kind, text, number }) => (
        <div class={`line ${kind}`} data-number={number}>
          <span class="sign">{SIGNS[kind]}</span>
          <Exact text={text} tabs />
        </div>
      )),
    [file, open, shown],
  );
  return (
    <details class="file" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Path path={file.name} />
        {change && change !== "modified" && <Badge tone={CHANGE_TONES[change]}>{change}</Badge>}
        <span class="good toned small">+{file.added}</span>
        <span class="bad toned small">−{file.removed}</span>
        {partial && <Badge tone="warn">partial</Badge>}
      </summary>
      {body}
      {open && hidden > 0 && (
        <div class="spread rest">
          <p class="muted small">{plural(hidden, "more line")}</p>
          <button type="button" onClick={() => setShown(shown + PAGE_LINES)}>
            Show more
          </button>
        </div>
      )}
    </details>
  );
}
