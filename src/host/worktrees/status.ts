// What differs in a job's folder from its commits.
import type { Git } from "../git.ts";
import { asLines, listing, quote, statAt, unquote } from "./names.ts";
import type { Part } from "./parts.ts";

export interface Changed {
  /** From the top of the job's folder. The path of an ignored folder, or of a nested repository, ends in `/`. */
  path: string;
  state: "new" | "changed" | "ignored";
}

export async function statusOf(parts: readonly Part[]): Promise<Changed[]> {
  const flags = ["--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty", "--no-renames"];
  const changes: Changed[] = [];
  for (const part of parts) {
    const hideAgain = await revealEdits(part);
    for (const entry of await listing(part.git, ["status", "--porcelain", ...flags])) {
      const state = entry.startsWith("!!") ? "ignored" : /^(\?\?|A.|.A)/.test(entry) ? "new" : "changed";
      changes.push({ path: part.prefix + unquote(entry.slice(3)), state });
    }
    await hideAgain();
  }
  return changes;
}

/** Takes off the index's marks that make git overlook a file's edits, and gives a function that puts them back. */
export async function revealEdits({ git, folder }: Part): Promise<() => Promise<void>> {
  const entries = await listing(git, ["ls-files", "-v"]);
  const tagged = (tag: RegExp): string[] =>
    entries.filter((entry) => tag.test(entry)).map((entry) => unquote(entry.slice(2)));
  const assumed = tagged(/^[hs]/);
  const marked = tagged(/^[Ss]/);
  // In a sparse checkout, a marked file that is absent has not been deleted.
  const isSparse = marked.length > 0 && (await git.maybe("config", "--type=bool", "core.sparseCheckout")) === "true";
  const skipped = isSparse ? marked.filter((path) => statAt(folder, path)) : marked;
  await updateIndex(git, assumed, "--no-assume-unchanged");
  await updateIndex(git, skipped, "--no-skip-worktree");
  return async () => {
    await updateIndex(git, assumed, "--assume-unchanged");
    await updateIndex(git, skipped, "--skip-worktree");
  };
}

export async function updateIndex(git: Git, paths: readonly string[], ...flags: string[]): Promise<void> {
  const input = asLines(paths.map((path) => quote(path.replace(/\/$/, ""))));
  if (paths.length > 0) await git.feed(input, "update-index", ...flags, "--stdin");
}
