// A finished branch as `belay land` and the dashboard list it.
import type { CheckResult } from "./job.ts";
import { describeOriginals, type OriginalChecks } from "./originals/findings.ts";
import { listOf, plural } from "./text.ts";

export interface BranchOverview {
  id: string;
  project: string;
  title: string;
  checks: readonly CheckResult[];
  original_checks: OriginalChecks | null;
  unlanded_children: string[];
  branch: string;
  /** The branch's tip. */
  commit: string;
  into: string;
  /** The unlanded jobs that it follows. */
  after: string[];
  size: { files: number; added: number; removed: number };
  review: "approve" | "changes" | null;
  /** How many commits the target has that the job has not seen. */
  behind: number;
  /** The files in which it conflicts with the target. */
  conflicts: readonly string[];
  /** The other jobs with which it conflicts. */
  conflicts_with: string[];
  /** Whole sentences on anything else that keeps it from landing. */
  obstacles: string[];
  pull_request: string | null;
}

export function factsOn({ size, checks, review, behind, into, after }: BranchOverview): string[] {
  return [
    `${plural(size.files, "file")} +${size.added} -${size.removed}`,
    checks.some(({ ok }) => ok) && "checks passed",
    review && (review === "approve" ? "approved" : "accepted against its review"),
    behind > 0 ? `${plural(behind, "commit")} behind ${into}` : `up to date with ${into}`,
    after.length > 0 && `after ${after.join(", ")}`,
  ].filter((text) => typeof text === "string");
}

/** Whole sentences. A branch with none is ready, and any other needs a look. */
export function cautionsOn(branch: BranchOverview): string[] {
  const {
    checks,
    into,
    conflicts,
    conflicts_with: others,
    original_checks: originals,
    unlanded_children: children,
  } = branch;
  return [
    !checks.some(({ ok }) => ok) && "It ran no check.",
    originals && originals.outcome !== "passed" && describeOriginals(originals),
    conflicts.length > 0 && `Conflicts with ${into} in ${listOf(conflicts, 5)}.`,
    others.length > 0 && `Conflicts with job ${others.join(", ")}.`,
    children.length > 0 && `Its children ${children.join(", ")} have not landed in it.`,
    ...branch.obstacles,
  ].filter((text) => typeof text === "string");
}
