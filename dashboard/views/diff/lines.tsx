import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import {
  type ChangeData,
  Decoration,
  Diff,
  getChangeKey,
  Hunk,
  type HunkData,
  parseDiff,
  type RenderGutter,
  type RenderToken,
} from "react-diff-view";
import { plural } from "../../../src/core/text.ts";
import { Exact } from "../../parts/text.tsx";
import { coloursOf } from "./colours.ts";
import { isSameLine, type LineComment, placeOf } from "./comments.ts";
import type { DiffFile } from "./files.ts";

/** A file grows by this many lines at a time, since a hundred thousand would freeze the tab. */
export const PAGE_LINES = 1000;

export interface Commenting {
  /** Those on this file. */
  comments: readonly LineComment[];
  /** With null, it is removed. */
  change(comment: LineComment, text: string | null): void;
}

interface Props extends Commenting {
  file: DiffFile;
  isSplit: boolean;
}

const renderToken: RenderToken = (token, renderDefault, index) => {
  if (token.type === "text") return <Exact key={index} text={token.value} tabs />;
  return (
    <span key={index} class={token.properties?.className?.join(" ")}>
      {token.children?.map((child, at) => renderToken(child, renderDefault, at))}
    </span>
  );
};

export function Lines({ file, isSplit, comments, change }: Props) {
  const [shown, setShown] = useState(PAGE_LINES);
  const [opened, setOpened] = useState<string | null>(null);
  const all = useMemo(() => hunksOf(file.patch ?? ""), [file.patch]);
  const hunks = useMemo(() => firstLines(all, shown), [all, shown]);
  const tokens = useMemo(() => coloursOf(file.path, hunks) ?? plainTokens(hunks), [hunks]);
  const lines = hunks.flatMap(({ changes }) => changes);
  const hidden = all.reduce((count, { changes }) => count + changes.length, 0) - lines.length;
  const commentOn = (line: ChangeData): LineComment => ({
    path: file.path,
    key: getChangeKey(line),
    line: line.type === "normal" ? line.newLineNumber : line.lineNumber,
    isRemoved: line.type === "delete",
    quoted: line.content,
    text: "",
  });

  const renderGutter: RenderGutter = ({ change: line, side, renderDefault }) => {
    if (side !== (line.type === "delete" ? "old" : "new")) return renderDefault();
    const blank = commentOn(line);
    function open(): void {
      change(blank, comments.find((each) => isSameLine(each, blank))?.text ?? "");
      setOpened(blank.key);
    }
    // One stop of the Tab key for each file. The arrow keys move between its lines.
    return (
      <button
        type="button"
        class="line-number"
        tabIndex={line === lines[0] ? 0 : -1}
        aria-label={`Comment on ${blank.isRemoved ? "removed " : ""}line ${blank.line}`}
        onClick={open}
      >
        {blank.line}
      </button>
    );
  };
  const here = comments.filter((each) =>
    lines.some((line) => getChangeKey(line) === each.key && line.content === each.quoted),
  );
  const widgets = here.map((each) => [
    each.key,
    <CommentBox key={each.key} comment={each} change={change} isNew={each.key === opened} />,
  ]);
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it only moves the focus between the buttons inside it.
    <div onKeyDown={moveFocus}>
      <Diff
        viewType={isSplit && file.change === "modified" ? "split" : "unified"}
        diffType="modify"
        hunks={hunks}
        tokens={tokens}
        renderToken={renderToken}
        renderGutter={renderGutter}
        widgets={Object.fromEntries(widgets)}
      >
        {() =>
          hunks.flatMap((hunk) => [
            <Decoration key={`head ${hunk.content}`}>
              <Exact text={hunk.content} tabs />
            </Decoration>,
            <Hunk key={hunk.content} hunk={hunk} />,
          ])
        }
      </Diff>
      {hidden > 0 && (
        <div class="spread rest">
          <p class="muted small">{plural(hidden, "more line")}</p>
          <button type="button" onClick={() => setShown(shown + PAGE_LINES)}>
            Show more
          </button>
        </div>
      )}
    </div>
  );
}

function hunksOf(patch: string): HunkData[] {
  // The library misreads unusual paths, and has no need of the real one.
  const body = patch.slice(patch.indexOf("\n@@ ")).replace(/\ndiff --git [\s\S]*?(?=\n@@ )/g, "");
  const hunks = parseDiff(`diff --git a/f b/f\n--- a/f\n+++ b/f${body}`, { nearbySequences: "zip" })[0]?.hunks ?? [];
  const lines = hunks.flatMap(({ changes }) => changes);
  // Carriage returns are worth seeing only where some lines have them and others do not.
  if (lines.every(({ content }) => content.endsWith("\r")))
    for (const line of lines) line.content = line.content.slice(0, -1);
  return hunks;
}

function firstLines(hunks: readonly HunkData[], count: number): HunkData[] {
  let left = count;
  return hunks.flatMap((hunk) => {
    const changes = hunk.changes.slice(0, Math.max(0, left));
    left -= changes.length;
    return changes.length > 0 ? [{ ...hunk, changes }] : [];
  });
}

/** Without tokens the library would print a line itself, and show no mark for a character that cannot be seen. */
function plainTokens(hunks: readonly HunkData[]): NonNullable<ReturnType<typeof coloursOf>> {
  const tokens: ReturnType<typeof plainTokens> = { old: [], new: [] };
  for (const line of hunks.flatMap(({ changes }) => changes)) {
    const text = [{ type: "text", value: line.content }];
    if (line.type !== "insert") tokens.old[(line.type === "normal" ? line.oldLineNumber : line.lineNumber) - 1] = text;
    if (line.type !== "delete") tokens.new[(line.type === "normal" ? line.newLineNumber : line.lineNumber) - 1] = text;
  }
  return tokens;
}

function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const buttons = [...event.currentTarget.querySelectorAll<HTMLElement>(".line-number")];
  const at = buttons.indexOf(event.target as HTMLElement);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (at < 0 || !step) return;
  event.preventDefault();
  buttons[at + step]?.focus();
}

function CommentBox({ comment, change, isNew }: { comment: LineComment; isNew: boolean } & Pick<Commenting, "change">) {
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (isNew) field.current?.focus();
  }, [isNew]);
  function leave(remove: boolean): void {
    const row = field.current?.closest("tr")?.previousElementSibling;
    [...(row?.querySelectorAll<HTMLElement>(".line-number") ?? [])].at(comment.isRemoved ? 0 : -1)?.focus();
    if (remove) change(comment, null);
  }
  return (
    <div class="comment">
      <textarea
        ref={field}
        rows={2}
        aria-label={`Comment on ${placeOf(comment)}`}
        placeholder="What should change here?"
        value={comment.text}
        onInput={(event) => change(comment, event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Escape" && leave(comment.text.trim() === "")}
      />
      <button type="button" class="plain" onClick={() => leave(true)}>
        Remove
      </button>
    </div>
  );
}
