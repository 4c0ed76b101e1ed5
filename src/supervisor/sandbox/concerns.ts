// Why a command that a rule allows must not leave the sandbox unasked: the job may have changed what it would run.
import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { sha256 } from "../../core/digest.ts";
import { below } from "../../core/paths.ts";
import { MAX_FILE_BYTES } from "../../core/risk/path-policy.ts";
import { isWritable, type Mount } from "../../core/sandbox/mounts.ts";
import type { OutsideCommand } from "../../core/sandbox/needs.ts";
import { isHarmlessVariable, runsChosenCode, taskFilesOf } from "../../core/sandbox/tools.ts";
import { display, isKnown } from "../../core/shell/text.ts";
import { clip, listOf } from "../../core/text.ts";
import { findProgram } from "../../host/processes/find.ts";
import { readSmallFile } from "../../host/read-small-file.ts";
import { realPath } from "../../host/real-path.ts";
import { changedCode, hasChanged } from "../../host/sandbox/changed-files.ts";
import type { Placed } from "../workspace/sandbox-spec.ts";
import type { Tracker } from "../workspace/tracker.ts";

const SHOWN_FILES = 5;
const SHOWN_LINES = 20;

export interface Concern {
  /** Completes "it would run outside the sandbox, and …". */
  why: string;
  /** The job has changed the very file that the command runs, and not just one that this file might load. */
  isDirect: boolean;
  /** What an approver is shown. An approval holds only while this stays the same. */
  evidence?: { edits: Record<string, string[]>; digest: string };
}

export interface ConcernContext {
  job: Placed & { after: readonly unknown[] };
  sinceMs: number;
  mounts: readonly Mount[];
  path: string | undefined;
  tracker: Tracker;
}

export async function concernOf(command: OutsideCommand, context: ConcernContext): Promise<Concern | null> {
  const { words, variables, folders, runsCode, hasInput } = command;
  const { job, sinceMs, mounts } = context;
  const set = [...variables].filter(([name, value]) => !isHarmlessVariable(name, value)).map(([name]) => name);
  if (set.length > 0) return { why: `the job sets ${listOf(set, 5)} for it`, isDirect: false };
  const [folder, another] = folders;
  if (!folder || another || !isKnown(folder))
    return { why: "only the running shell can tell in which folder", isDirect: false };

  const root = realPath(job.worktree?.path ?? job.workspace);
  const program = findProgram(words[0] ?? "", { PATH: context.path }, folder);
  const named = runsCode ? [...words.slice(1).map((word) => word.replace(/^[^=]*=/, "")), ...taskFilesOf(words)] : [];
  const direct = [program ?? [], named.map((name) => resolve(folder, name))]
    .flat()
    .filter((path) => !path.includes("\0") && existsSync(path));
  const isJobs = (path: string): boolean => isWritable(mounts, path) && hasChanged(path, sinceMs);
  const edited = direct.filter((path) => isJobs(path) || isJobs(realPath(path)));
  if (!runsCode) return edited.length > 0 ? changesIn(edited, true, context) : null;

  const mentions = [...words, ...direct.map((path) => readSmallFile(path, MAX_FILE_BYTES))].join("\n");
  const changed = await changedCode(root, sinceMs, { mentions, withGit: job.worktree !== null });
  if (edited.length + changed.length > 0)
    return changesIn([...new Set([...edited, ...changed])], edited.length > 0, context);
  if (runsChosenCode(words) || hasInput) return { why: "the job chooses the code that it runs", isDirect: false };
  if (below(root, realPath(folder)) === null && isWritable(mounts, realPath(folder)))
    return { why: `the job can write ${display(folder)}, where it runs`, isDirect: false };
  const buildsOnOthers = job.ancestors.length > 0 || job.after.length > 0;
  return buildsOnOthers ? { why: "this folder holds the work of other jobs", isDirect: false } : null;
}

async function changesIn(
  paths: readonly string[],
  isDirect: boolean,
  { job, tracker }: ConcernContext,
): Promise<Concern> {
  const names = paths.map((path) => relative(realPath(job.workspace), path));
  const start = (await tracker.summary())?.start;
  const edits: Record<string, string[]> = {};
  for (const name of names.slice(0, SHOWN_FILES)) {
    const before =
      start && !name.startsWith("..") ? await tracker.use((snapshots) => snapshots.read(start, name)) : null;
    edits[name] = changedLines(before ?? "", readSmallFile(join(job.workspace, name), MAX_FILE_BYTES) ?? "");
  }
  const digest = sha256(JSON.stringify(paths.map((path) => [path, readSmallFile(path, 16 * 2 ** 20)]))).slice(0, 16);
  const [first = ""] = names;
  const shown = edits[first]?.length ? ` In ${first}: ${clip(edits[first].join(" ⏎ "), 400)}` : "";
  return {
    why: `the job has changed ${listOf(names, SHOWN_FILES)}, which it may run.${shown}`,
    isDirect,
    evidence: { edits, digest },
  };
}

/** The added lines come first, since those are what would run. */
function changedLines(before: string, after: string): string[] {
  const [old, now] = [new Set(before.split("\n")), new Set(after.split("\n"))];
  const only = (lines: Set<string>, others: Set<string>, sign: string): string[] =>
    [...lines]
      .filter((line) => line.trim() !== "" && !others.has(line))
      .map((line) => `${sign} ${clip(line.trim(), 200)}`);
  const lines = [...only(now, old, "+"), ...only(old, now, "-")];
  return lines.length > SHOWN_LINES
    ? [...lines.slice(0, SHOWN_LINES), `and ${lines.length - SHOWN_LINES} more lines`]
    : lines;
}
