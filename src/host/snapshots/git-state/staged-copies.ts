import { join } from "node:path";
import { statOf } from "../disk.ts";
import { hashOfFile } from "../hash.ts";
import type { Objects } from "../objects.ts";
import { MAX_FILE_BYTES } from "../scan.ts";
import { blobsOf, Packs } from "./packs.ts";
import type { GitChange, GitPlan } from "./plan.ts";
import { INTENDED } from "./read.ts";
import type { RepositoryGit } from "./repository-git.ts";

/**
 * Stores the versions that were staged during a script, which may be a person's, and that these writes take out of the
 * index. A version that the working tree has too is left out, since it is kept as a file.
 */
export async function copiesOfStaged(
  git: RepositoryGit,
  objects: Objects,
  changes: readonly GitChange[],
  writes: GitPlan["index"],
): Promise<GitPlan["copies"]> {
  const copies: GitPlan["copies"] = [];
  for (const { before, after } of changes.filter(({ isUncertain }) => isUncertain)) {
    const earlier = new Map(before.staged.map(([path, , entry]) => [path, entry]));
    for (const [path, , entry] of after.staged) {
      const isNew = entry !== earlier.get(path) && !entry.endsWith(INTENDED);
      // The sides of an unmerged entry come from commits.
      const [blob] = entry.endsWith(" 0") ? blobsOf(entry) : [];
      if (!blob || !isNew || !writes.has(path) || writes.get(path) === entry) continue;
      const file = join(git.repository.top, path);
      if (statOf(file)?.isFile() && (await hashOfFile(file))?.hash === blob) continue;
      if (!(await new Packs(git, objects.folder).bringBack([blob]))) continue;
      const content = await git.upTo(MAX_FILE_BYTES + 1, ["cat-file", "blob", blob], "");
      if (content.length <= MAX_FILE_BYTES)
        copies.push({ name: `staged/${path}`, value: `600 ${await objects.put(content)}` });
    }
  }
  // The copies are written out by a later call, which reads them from the disk.
  await objects.flush();
  return copies;
}
