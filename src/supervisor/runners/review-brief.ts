import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { withMessage } from "../../core/brief.ts";
import { isSnapshotFault } from "../../core/errors.ts";
import { renderReviewBrief } from "../../core/review.ts";
import { isWork } from "../../core/run-mode.ts";
import { listAttempts } from "../../store/attempts.ts";
import { listMessages } from "../../store/messages.ts";
import type { AttemptContext } from "../guard/context.ts";
import { diffOf } from "../workspace/diff.ts";
import { snapshotOwnerOf } from "../workspace/timeline.ts";

const MAX_PATCH_BYTES = 20 * 2 ** 20;
const NO_DIFF = "Belay has no snapshots of this job. Find its changes with git, or by reading the workspace.";

/** Gathers what a reviewer is told, and saves it where the reviewer can read it. */
export async function writeReviewBrief(context: AttemptContext): Promise<{ brief: string; briefFile: string }> {
  const { rt, job, attempt } = context;
  const { scratch } = context.sandbox.own;
  const [attempts, messages] = await rt.store.read((tx) => Promise.all([listAttempts(tx, job), listMessages(tx, job)]));
  const work = attempts.findLast(isWork)?.end;
  const [diffFile, briefFile] = [join(scratch, "changes.diff"), join(scratch, "brief.md")];
  const diff = await diffText(context);
  const brief = renderReviewBrief(job, {
    diff,
    diffFile,
    checks: work?.checks ?? [],
    originals: work?.originals,
    messages: messages.filter(({ deliveredAtMs }) => deliveredAtMs !== null).map(({ shown }) => shown),
    lastReview: attempts.findLast(({ end }) => end?.review?.verdict === "changes")?.end?.review,
  });
  writeFileSync(diffFile, diff);
  writeFileSync(briefFile, withMessage(brief, attempt.why.message));
  return { brief, briefFile };
}

async function diffText({ rt, job, tracker }: AttemptContext): Promise<string> {
  if (!(await tracker.summary())) return NO_DIFF;
  try {
    const { patch, secret_files: secret } = await diffOf(rt, snapshotOwnerOf(job), { maxPatchBytes: MAX_PATCH_BYTES });
    const hidden = secret.map(({ path }) => `${path} has changed too. It holds secrets, so it is not shown.\n`);
    return patch + hidden.join("") || "The author changed no file.";
  } catch (error) {
    if (isSnapshotFault(error)) return NO_DIFF;
    throw error;
  }
}
