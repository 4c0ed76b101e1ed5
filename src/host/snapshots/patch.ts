import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { byPath, type Edit, isKnown, runsByPath, type Version } from "../../core/edits.ts";
import { makePrivateFolder, PRIVATE_FILE } from "../files.ts";
import { looseObjectOf } from "./blobs.ts";
import { git, gitUpTo } from "./git.ts";
import { hashOf } from "./hash.ts";
import { encodePath, joinRecords } from "./names.ts";
import type { Objects } from "./objects.ts";
import { MAX_FILE_BYTES } from "./scan.ts";
import type { Shadow } from "./shadow.ts";

/** A patch is made in batches, so that its start does not cost a reading of every file. */
const BATCH_FILES = 500;
const BATCH_BYTES = 8 * 2 ** 20;

type Side = "before" | "after";
type WithObjects = <T>(work: (objects: Objects) => Promise<T>) => Promise<T>;

/** Holds the lock only to read contents, and not while git compares them. */
export async function patchOf(
  shadow: Shadow,
  withObjects: WithObjects,
  edits: readonly Edit[],
  maxBytes: number,
): Promise<string> {
  const parts: Buffer[] = [];
  let leftBytes = maxBytes;
  for (const batch of roundsOf(edits).flatMap(batchesOf)) {
    if (leftBytes <= 0) break;
    const part = await diff(shadow, withObjects, batch, leftBytes);
    parts.push(part);
    leftBytes -= part.length;
  }
  return Buffer.concat(parts).toString();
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

function batchesOf(round: readonly Edit[]): Edit[][] {
  const batches: Edit[][] = [];
  let batch: Edit[] = [];
  let bytes = 0;
  for (const edit of round.toSorted(byPath)) {
    if (batch.length === 0) batches.push(batch);
    batch.push(edit);
    bytes += sizeOf(edit.before) + sizeOf(edit.after);
    if (batch.length >= BATCH_FILES || bytes >= BATCH_BYTES) [batch, bytes] = [[], 0];
  }
  return batches;
}

function sizeOf(version: Version): number {
  return version.kind === "file" ? version.size : 0;
}

/** Git compares trees of its own format, which are built in a scratch store. */
async function diff(shadow: Shadow, withObjects: WithObjects, edits: Edit[], maxBytes: number): Promise<Buffer> {
  makePrivateFolder(shadow.file("scratch"));
  const scratch = mkdtempSync(`${shadow.file("scratch")}/`);
  const treeOf = async (side: Side): Promise<string> => {
    const env = { GIT_OBJECT_DIRECTORY: scratch, GIT_INDEX_FILE: join(scratch, side) };
    const input = joinRecords(await withObjects((objects) => indexRecords(objects, scratch, edits, side)));
    await git(shadow, ["update-index", "-z", "--index-info"], { env, input });
    return (await git(shadow, ["write-tree"], { env })).toString().trim();
  };
  try {
    const args = ["diff-tree", "--patch", await treeOf("before"), await treeOf("after")];
    return await gitUpTo(shadow, args, { env: { GIT_OBJECT_DIRECTORY: scratch } }, maxBytes);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function indexRecords(objects: Objects, scratch: string, edits: readonly Edit[], side: Side): Promise<string[]> {
  const records: string[] = [];
  for (const { path, [side]: version } of edits) {
    if (version.kind === "file") {
      const isShown = version.size <= MAX_FILE_BYTES && (!version.unsaved || objects.has(version.hash));
      // Git takes a text with a zero byte for a binary file, and says only that it differs.
      const content = isShown ? await objects.get(version.hash) : Buffer.from(`\0${version.hash}`);
      records.push(`${version.mode & 0o100 ? "100755" : "100644"} ${await writeBlob(scratch, content)}\t${path}`);
    } else if (version.kind === "link") {
      records.push(`120000 ${await writeBlob(scratch, Buffer.from(encodePath(version.target)))}\t${path}`);
    }
  }
  return records;
}

async function writeBlob(scratch: string, content: Buffer): Promise<string> {
  const hash = await hashOf(content);
  makePrivateFolder(join(scratch, hash.slice(0, 2)));
  writeFileSync(join(scratch, hash.slice(0, 2), hash.slice(2)), await looseObjectOf(content), { mode: PRIVATE_FILE });
  return hash;
}
