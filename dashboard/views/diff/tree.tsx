import { memo } from "preact/compat";
import { plural } from "../../../src/core/text.ts";
import { Exact } from "../../parts/text.tsx";
import { anchorOf } from "./file.tsx";
import type { DiffFile } from "./files.ts";

/** `isOpen` is how it starts. */
export const FileTree = memo(function FileTree({ files, isOpen }: { files: readonly DiffFile[]; isOpen: boolean }) {
  const groups = [
    ["Changed checks", files.filter(({ isCheck }) => isCheck)],
    ["Other files", files.filter(({ isCheck }) => !isCheck)],
  ] as const;
  return (
    <nav class="tree" aria-label="Changed files">
      <details open={isOpen}>
        <summary>{plural(files.length, "file")}</summary>
        {groups.map(
          ([name, own]) =>
            own.length > 0 && (
              <section key={name}>
                {groups[0][1].length > 0 && <h3>{name}</h3>}
                <Folder files={own} prefix="" />
              </section>
            ),
        )}
      </details>
    </nav>
  );
});

function Folder({ files, prefix }: { files: readonly DiffFile[]; prefix: string }) {
  // A folder's name keeps its slash.
  const entries = new Map<string, DiffFile[]>();
  for (const file of files) {
    const [name = ""] = /^[^/]*\/(?=.)|.*/s.exec(file.path.slice(prefix.length)) ?? [];
    entries.set(name, entries.get(name) ?? []);
    entries.get(name)?.push(file);
  }
  return (
    <ul>
      {[...entries].map(([name, inside]) => (
        <li key={name}>
          {inside[0]?.path === prefix + name ? (
            <button type="button" class={inside[0].change} title={inside[0].path} onClick={() => show(prefix + name)}>
              <Exact text={name} />
            </button>
          ) : (
            <details open>
              <summary>
                <Exact text={name} />
              </summary>
              <Folder files={inside} prefix={prefix + name} />
            </details>
          )}
        </li>
      ))}
    </ul>
  );
}

function show(path: string): void {
  const file = document.getElementById(anchorOf(path));
  file?.setAttribute("open", "");
  file?.scrollIntoView();
  file?.querySelector("summary")?.focus({ preventScroll: true });
}
