import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Edit, isKnown, runsByPath } from "../../core/edits.ts";
import { makePrivateFolder } from "../files.ts";
import { git, gitUpTo } from "./git.ts";
import { encodePath, joinRecords } from "./names.ts";
import { writeBlob } from "./objects.ts";
import type { Shadow } from "./shadow.ts";

/**
 * It needs no lock, since it writes only to a folder of its own and a stored blob never changes. If a prune takes one
 * away meanwhile, git fails.
 */
export async function patchOf(shadow: Shadow, edits: readonly Edit[], maxBytes: number): Promise<string> {
  let patch = "";
  let leftBytes = maxBytes;
  for (const round of roundsOf(edits)) {
    if (leftBytes <= 0) break;
    const part = await diff(shadow, round, leftBytes);
    patch += part.toString();
    leftBytes -= part.length;
  }
  return patch;
}

/** The stored files that a patch is made from. */
export function blobsOf(edits: readonly Edit[]): Set<string> {
  const versions = roundsOf(edits)
    .flat()
    .flatMap(({ before, after }) => [before, after]);
  return new Set(versions.flatMap((version) => (version.kind === "file" ? version.hash : [])));
}

/** A file that a human changed between two of the agent's edits appears twice, so that none of the human's lines do. */
function roundsOf(edits: readonly Edit[]): Edit[][] {
  const rounds: Edit[][] = [];
  for (const runs of runsByPath(edits).values()) {
    for (const [i, run] of runs.filter(isKnown).entries()) {
      rounds[i] ??= [];
      rounds[i].push(run);
    }
  }
  return rounds;
}

/** Git compares trees of its own format, which are built in a scratch store that borrows the shadow's blobs. */
async function diff(shadow: Shadow, edits: readonly Edit[], maxBytes: number): Promise<Buffer> {
  makePrivateFolder(shadow.file("scratch"));
  const scratch = mkdtempSync(`${shadow.file("scratch")}/`);
  const treeOf = async (side: "before" | "after"): Promise<string> => {
    const env = { GIT_OBJECT_DIRECTORY: scratch, GIT_INDEX_FILE: join(scratch, side) };
    const input = joinRecords(await indexRecords(scratch, edits, side));
    await git(shadow, ["update-index", "-z", "--index-info"], { env, input });
    return (await git(shadow, ["write-tree"], { env })).toString().trim();
  };
  try {
    makePrivateFolder(join(scratch, "info"));
    writeFileSync(join(scratch, "info/alternates"), "../../objects\n");
    const args = ["diff-tree", "--patch", await treeOf("before"), await treeOf("after")];
    return await gitUpTo(shadow, args, { env: { GIT_OBJECT_DIRECTORY: scratch } }, maxBytes);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function indexRecords(scratch: string, edits: readonly Edit[], side: "before" | "after"): Promise<string[]> {
  const records: string[] = [];
  for (const { path, [side]: version } of edits) {
    if (version.kind === "file") {
      records.push(`${version.mode & 0o100 ? "100755" : "100644"} ${version.hash}\t${path}`);
    } else if (version.kind === "link") {
      records.push(`120000 ${await writeBlob(scratch, Buffer.from(encodePath(version.target)))}\t${path}`);
    }
  }
  return records;
}
