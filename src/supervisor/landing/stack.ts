import { type LandingResult, resultOf } from "../../core/landing.ts";
import { listOf } from "../../core/text.ts";
import type { Replayer, Step } from "../../host/landing/replay.ts";
import { isUndone } from "../../host/worktrees/landed.ts";
import type { Candidate } from "./candidates.ts";

/** A job's commits, replayed on those of the job before it. */
export interface Layer {
  candidate: Candidate;
  steps: Step[];
  before: string;
  after: string;
}

/** Jobs replayed one on top of the other. No branch points at these commits. */
export interface Stack {
  layers: Layer[];
  top: string;
  leftOut: LandingResult[];
}

interface StackOptions {
  squash: boolean;
  /** The jobs that are already on the target, and that others may so follow. */
  landed: ReadonlySet<string>;
  /** Of some paths, those that may not change. */
  blockedAmong?(paths: readonly string[]): Promise<string[]>;
}

export async function stackUp(
  replayer: Replayer,
  onto: string,
  candidates: readonly Candidate[],
  options: StackOptions,
): Promise<Stack> {
  const stack: Stack = { layers: [], top: onto, leftOut: [] };
  for (const candidate of candidates) {
    const layer = await layerOf(replayer, stack, candidate, options);
    if ("outcome" in layer) {
      stack.leftOut.push({ ...layer, into: candidate.into });
    } else {
      stack.layers.push(layer);
      stack.top = layer.after;
    }
  }
  return stack;
}

async function layerOf(
  replayer: Replayer,
  { layers, top }: Stack,
  candidate: Candidate,
  options: StackOptions,
): Promise<Layer | LandingResult> {
  const { job, needs, change, into } = candidate;
  const isBelow = (id: string): boolean =>
    options.landed.has(id) || layers.some((layer) => layer.candidate.job.id === id);
  const missing = needs.find((id) => !isBelow(id));
  if (missing)
    return resultOf(job.id, "needs_other", candidate.stuck ?? `It follows job ${missing}, which has not landed.`);

  const replayed = await replayer.replay(top, change, options.squash);
  if (replayed.type === "conflict")
    return resultOf(job.id, "conflict", `It conflicts with ${into} in ${listOf(replayed.paths, 5)}.`, {
      files: replayed.paths,
    });
  const { base } = candidate.worktree;
  if (replayed.steps.length === 0 && change.tip !== base && (await isUndone(replayer.git, base, change.tip, top))) {
    const reason = `None of its work is on ${into}, and its branch would add none: it was reverted, or lost in a merge. Look at ${candidate.worktree.branch}, or: belay discard ${job.id}`;
    return resultOf(job.id, "nothing_to_land", reason);
  }
  const after = await replayer.write(top, replayed.steps, change);
  const files = (await options.blockedAmong?.(await replayer.pathsBetween(top, after))) ?? [];
  return files.length > 0 ? overlapResult(job.id, files) : { candidate, steps: replayed.steps, before: top, after };
}

export function overlapResult(id: string, files: readonly string[]): LandingResult {
  const reason = `It changes ${listOf(files, 10)}, where you have uncommitted work. Commit or stash that, and land again.`;
  return resultOf(id, "overlaps", reason, { files });
}
