import { memo } from "preact/compat";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Badge } from "../../parts/badge.tsx";
import { Exact, Path } from "../../parts/text.tsx";
import type { DiffFile } from "./files.ts";
import { type Commenting, Lines, PAGE_LINES } from "./lines.tsx";

const CHANGE_TONES = { added: "good", modified: "quiet", deleted: "bad" } as const;
const LINE_PIXELS = 21;

interface Props extends Commenting {
  file: DiffFile;
  isSplit: boolean;
  /** Why the patch has none or only a part of it, if that is so. */
  gap: string | null;
}

export function anchorOf(path: string): string {
  return `file-${encodeURIComponent(path)}`;
}

/** Its lines are made once it comes near the screen, so that a diff of many files opens at once. */
export const File = memo(function File({ file, gap, ...rest }: Props) {
  const element = useRef<HTMLDetailsElement>(null);
  const [isNear, setNear] = useState(false);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((seen) => seen.some((each) => each.isIntersecting) && setNear(true), {
      rootMargin: "600px",
    });
    if (element.current && !isNear) observer.observe(element.current);
    return () => observer.disconnect();
  }, [isNear]);
  const hasLines = file.added + file.removed > 0;
  const notes = [
    ...(file.from ? [`It was renamed from ${file.from}.`] : []),
    ...notesOn(file.patch ?? ""),
    ...(gap ? [gap] : []),
  ];
  return (
    <details ref={element} id={anchorOf(file.path)} class="file" open onFocusIn={() => setNear(true)}>
      <summary>
        <Path path={file.path} />
        {file.isCheck && <Badge tone="warn">check</Badge>}
        {file.change !== "modified" && <Badge tone={CHANGE_TONES[file.change]}>{file.change}</Badge>}
        {gap === null && (
          <>
            <span class="good toned small">+{file.added}</span>
            <span class="bad toned small">−{file.removed}</span>
          </>
        )}
      </summary>
      {hasLines && isNear && <Lines file={file} {...rest} />}
      {hasLines && !isNear && (
        <div style={{ height: `${Math.min(file.added + file.removed + 4, PAGE_LINES) * LINE_PIXELS}px` }} />
      )}
      {notes.map((note) => (
        <p key={note} class="rest muted small">
          <Exact text={note} />
        </p>
      ))}
    </details>
  );
});

/** What a patch says besides its lines. */
function notesOn(patch: string): string[] {
  const [head = ""] = patch.split("\n@@ ", 1);
  const [, before, after] = /\nold mode (\d+)\nnew mode (\d+)/.exec(head) ?? [];
  return [
    before && `Its mode changes from ${before} to ${after}.`,
    /\n(new file mode|index \S+) 120000/.test(patch) && "It is a symbolic link.",
    head.includes("\nnew file mode 100755") && "It is executable.",
    /\n(GIT binary patch|Binary files )/.test(head) && "It is a binary file.",
    patch.includes("\n\\ No newline") && "A version of it does not end with a line break.",
  ].filter((note) => typeof note === "string");
}
