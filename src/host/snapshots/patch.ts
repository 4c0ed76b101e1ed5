import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Edit, isKnown, runsByPath } from "../../core/edits.ts";
import { git } from "./git.ts";
import { encodePath, joinRecords } from "./names.ts";
import type { Trees } from "./trees.ts";

/** A file that a human changed between two of the agent's edits appears twice, so that none of the human's lines do. */
export async function patchOf(trees: Trees, edits: readonly Edit[]): Promise<string> {
  const rounds: Edit[][] = [];
  for (const runs of runsByPath(edits).values()) {
    for (const [i, run] of runs.filter(isKnown).entries()) {
      rounds[i] ??= [];
      rounds[i].push(run);
    }
  }
  let patch = "";
  for (const round of rounds) patch += await diff(trees, round);
  return patch;
}

/** Git compares trees of its own format, which are built in a scratch store that borrows the shadow's blobs. */
async function diff(trees: Trees, edits: readonly Edit[]): Promise<string> {
  const { shadow } = trees;
  const scratch = shadow.file("scratch");
  const treeOf = async (side: "before" | "after"): Promise<string> => {
    const env = { GIT_OBJECT_DIRECTORY: scratch, GIT_INDEX_FILE: join(scratch, side) };
    const input = joinRecords(await indexRecords(trees, edits, side));
    await git(shadow, ["update-index", "-z", "--index-info"], { env, input });
    return (await git(shadow, ["write-tree"], { env })).toString().trim();
  };
  rmSync(scratch, { recursive: true, force: true });
  mkdirSync(join(scratch, "info"), { recursive: true });
  writeFileSync(join(scratch, "info/alternates"), "../objects\n");
  try {
    const args = ["diff-tree", "--patch", await treeOf("before"), await treeOf("after")];
    return (await git(shadow, args, { env: { GIT_OBJECT_DIRECTORY: scratch } })).toString();
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function indexRecords({ objects }: Trees, edits: readonly Edit[], side: "before" | "after"): Promise<string[]> {
  const records: string[] = [];
  for (const { path, [side]: version } of edits) {
    if (version.kind === "file") {
      await objects.get(version.hash);
      records.push(`${version.mode & 0o100 ? "100755" : "100644"} ${version.hash}\t${path}`);
    } else if (version.kind === "link") {
      records.push(`120000 ${await objects.put(Buffer.from(encodePath(version.target)))}\t${path}`);
    }
  }
  return records;
}
