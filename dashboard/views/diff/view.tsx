import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { describeKeys } from "../../../src/core/audit/changed-keys.ts";
import { listOf } from "../../../src/core/text.ts";
import { get, withQuery } from "../../data/api.ts";
import type { Diff, Job } from "../../data/types.ts";
import { type Read, useReader } from "../../data/use-read.ts";
import { Switch } from "../../parts/forms.tsx";
import { Empty, Loaded } from "../../parts/states.tsx";
import { Exact } from "../../parts/text.tsx";
import { isSameLine, type LineComment, useComments } from "./comments.ts";
import { File } from "./file.tsx";
import { type DiffFile, filesOf } from "./files.ts";
import { FileTree } from "./tree.tsx";

const MAX_BYTES = 20_000_000;
/** From this width on, there is room for the tree and for two versions side by side. */
const WIDE_PIXELS = 980;
const LAYOUTS = [
  ["split", "Side by side"],
  ["unified", "Unified"],
] as const;
const NO_COMMENTS: readonly LineComment[] = [];

/** It is read again when `version` changes. */
export function JobDiff({ job, version }: { job: Job; version: string }) {
  const path = withQuery(`jobs/${job.id}/diff`, { project: job.project, max_bytes: MAX_BYTES });
  const read = useReader(`${path} ${version}`, (signal) => get<Diff>(path, signal), false);
  return (
    <Loaded read={read} what="the diff" none="No changes">
      {(diff) => <Files job={job} diff={diff} read={read} />}
    </Loaded>
  );
}

function Files({ job, diff, read }: { job: Job; diff: Diff; read: Read<Diff> }) {
  const files = useMemo(() => filesOf(diff), [diff]);
  const [element, isWide] = useIsWide();
  const [layout, setLayout] = useState<(typeof LAYOUTS)[number][0]>("split");
  const [comments, setComments] = useComments(job);
  // The same function each time, so that typing draws only one file again.
  const latest = useRef({ comments, setComments });
  latest.current = { comments, setComments };
  const change = useCallback((comment: LineComment, text: string | null): void => {
    const all = latest.current.comments;
    const at = all.findIndex((each) => isSameLine(each, comment));
    const changed = text === null ? [] : [{ ...comment, text }];
    latest.current.setComments(at < 0 ? [...all, ...changed] : all.toSpliced(at, 1, ...changed));
  }, []);
  const commented = new Set(comments.map(({ path }) => path));
  const lastPath = useMemo(() => files.find(({ patch }) => patch && diff.patch.endsWith(patch))?.path, [files]);
  const gaps = diff.uncovered.map(({ path, reason }) => `${path} (${reason.replaceAll("_", " ")})`);

  function gapIn({ path, patch }: DiffFile): string | null {
    const secret = diff.secret_files.find((each) => each.path === path);
    if (secret) return `It holds secrets, so its content is not shown. ${describeKeys(secret.keys)}`;
    if (diff.cut && (patch === null || path === lastPath))
      return `The diff is too large to show whole. To see all of it: belay diff ${job.id}`;
    return patch === null ? "It has no lines to show." : null;
  }
  return (
    <div ref={element} class={isWide ? "changes wide" : "changes"}>
      {files.length > 0 && <FileTree files={files} isOpen={isWide} />}
      <div class="stack">
        <div class="spread">
          <p class="muted small">
            {job.state === "running" && "The job is running, and may have changed more since. "}
            {files.length > 0 && "To comment on a line, press its number."}
          </p>
          <div class="row">
            {job.state === "running" && (
              <button type="button" aria-disabled={read.busy} onClick={() => read.busy || read.again()}>
                Refresh
              </button>
            )}
            {isWide && <Switch label="Layout" choices={LAYOUTS} value={layout} onChange={setLayout} />}
          </div>
        </div>
        {files.length === 0 && (
          <Empty title="No changes">This job has changed no file, or its changes were rolled back.</Empty>
        )}
        {files.map((file) => (
          <File
            key={file.path}
            file={file}
            gap={gapIn(file)}
            isSplit={isWide && layout === "split"}
            comments={commented.has(file.path) ? comments.filter(({ path }) => path === file.path) : NO_COMMENTS}
            change={change}
          />
        ))}
        {diff.redacted && <p class="muted small">The value of a secret is replaced in this diff.</p>}
        {gaps.length > 0 && (
          <p class="muted small">
            Not covered by snapshots: <Exact text={listOf(gaps, 20)} />
          </p>
        )}
      </div>
    </div>
  );
}

function useIsWide() {
  const element = useRef<HTMLDivElement>(null);
  const [isWide, setWide] = useState(false);
  useLayoutEffect(() => {
    const measure = (): void => setWide((element.current?.offsetWidth ?? 0) >= WIDE_PIXELS);
    measure();
    addEventListener("resize", measure);
    return () => removeEventListener("resize", measure);
  }, []);
  return [element, isWide] as const;
}
