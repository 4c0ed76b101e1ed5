import { byPath, type Edit, type FileChange, sameVersion } from "../edits.ts";

/**
 * One edit for each path that differs from the start. `overall` compares the first snapshot with the present. It lacks
 * the ignored files that a call saved later, whose earlier versions are among the job's `own` edits.
 */
export function editsSinceStart(overall: readonly Edit[], own: readonly Edit[]): Edit[] {
  const edits = new Map<string, Edit>();
  for (const edit of own) {
    const first = edits.get(edit.path)?.before;
    edits.set(edit.path, first && first.kind !== "uncovered" ? { ...edit, before: first } : edit);
  }
  for (const edit of overall) if (edit.before.kind !== "uncovered") edits.set(edit.path, edit);
  const differing = new Set(overall.map(({ path }) => path));
  return [...edits.values()]
    .filter(
      ({ path, before, after }) => differing.has(path) && before.kind !== "uncovered" && !sameVersion(before, after),
    )
    .sort(byPath);
}

/** A new file that git ignores counts too, since a test runner loads it all the same. Folders do not count. */
export function fileChangesOf(edits: readonly Edit[]): FileChange[] {
  return edits.flatMap(({ path, before, after }): FileChange[] => {
    const [wasFile, isFile] = [before, after].map(({ kind }) => kind !== "folder" && kind !== "absent");
    if (!wasFile && !isFile) return [];
    return [{ path, change: !wasFile ? "added" : isFile ? "modified" : "deleted" }];
  });
}
