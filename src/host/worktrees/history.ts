// Looks through the commits that the agent made itself. What one of them holds reaches the person with the branch, even
// if a later one removes it.
import { randomUUID } from "node:crypto";
import { isWithin } from "../../core/edits.ts";
import type { LeftOut } from "../../core/left-out.ts";
import type { Git } from "../git.ts";
import { type Baseline, MAX_NEW_BYTES } from "./changes.ts";
import { asLines, listing, pathIn } from "./names.ts";
import type { Part } from "./parts.ts";
import { isNewCopy, MAX_SECRET_FILE_BYTES } from "./secret-copies.ts";
import { isTrackedContent, trackedText } from "./tracked.ts";

/** This many small files fit in one command's output. */
const FILES_PER_READ = 300;

export interface Version {
  path: string;
  blob: string;
  isNew: boolean;
}

/** `tips` are the commits that were there before the job. */
export function versionsInOwnCommits(part: Part, tips: readonly string[]): Promise<Version[]> {
  const others = asLines(tips.map((tip) => `^${tip}`));
  return versionsIn(part, ["HEAD", "--ignore-missing", "--stdin", "--not", "--remotes"], others);
}

/** The versions of files that the commits bring in. `selection` and `input` choose those, as for `git log`. */
export async function versionsIn({ git, prefix }: Part, selection: readonly string[], input = ""): Promise<Version[]> {
  const format = ["--no-show-signature", "--no-renames", "--raw", "--no-abbrev", "-c", "--format="];
  const lines = await listing(git, ["log", ...format, ...selection], input);
  return [...new Set(lines)].flatMap((line) => {
    const [blob = "", status = ""] = line.slice(0, line.indexOf("\t")).split(" ").slice(-2);
    return /^0+$/.test(blob) ? [] : { path: prefix + pathIn(line), blob, isNew: /^A+$/.test(status) };
  });
}

/** Those that must not be in the branch's history: copied files, copies of secret ones, and new files that are huge. */
export async function findForbidden(baseline: Baseline, git: Git, versions: readonly Version[]): Promise<LeftOut[]> {
  const { tracked, copied, secretFiles } = baseline;
  const unknown = versions.filter(({ blob }) => !tracked.byBlob.has(blob));
  if (unknown.length === 0) return [];
  const added = new Set(versions.flatMap(({ path, isNew }) => (isNew ? path : [])));
  const sizes = await listing(git, ["cat-file", "--batch-check=%(objectsize)"], blobsOf(unknown));
  const found = new Map<string, LeftOut>();
  const small: Version[] = [];
  for (const [at, version] of unknown.entries()) {
    const { path, blob } = version;
    // It is not a number for a submodule's commit.
    const size = Number(sizes[at]);
    const tooLarge: LeftOut = { path, reason: "too_large" };
    if (isWithin(path, copied)) found.set(path, { path, reason: "copied" });
    else if (size <= MAX_SECRET_FILE_BYTES && secretFiles.length > 0) small.push(version);
    else if (size > MAX_NEW_BYTES && added.has(path) && !isTrackedContent(tracked, path, blob, tooLarge))
      found.set(path, tooLarge);
  }
  for await (const [path, text] of textsOf(git, small))
    if (await isNewCopy(secretFiles, text, () => trackedText(tracked, path)))
      found.set(path, { path, reason: "secret" });
  return [...found.values()];
}

async function* textsOf(git: Git, versions: readonly Version[]): AsyncGenerator<[path: string, text: string]> {
  // The sizes that git prints cannot divide its output, since that has been decoded.
  const divider = randomUUID();
  for (let from = 0; from < versions.length; from += FILES_PER_READ) {
    const some = versions.slice(from, from + FILES_PER_READ);
    const output = await git.feed(blobsOf(some), "cat-file", `--batch=${divider}`);
    const texts = `\n${output}`.split(`\n${divider}\n`).slice(1);
    for (const [at, { path }] of some.entries()) yield [path, texts[at] ?? ""];
  }
}

function blobsOf(versions: readonly Version[]): string {
  return asLines(versions.map(({ blob }) => blob));
}
