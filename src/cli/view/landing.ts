import type { LandingResult } from "../../core/landing.ts";
import { describeOriginals } from "../../core/originals/findings.ts";
import { listOf, oneLine, plural, shellLine } from "../../core/text.ts";
import type { Discarded } from "../../supervisor/landing/discard.ts";
import type { BranchOverview } from "../../supervisor/landing/overview.ts";
import { type Paint, safe } from "./terminal.ts";

const OUTPUT_LINES = 8;

export function branchLines(branches: readonly BranchOverview[], paint: Paint, into?: string): string[] {
  if (branches.length === 0) return ["No finished job has a branch to land. For the others, see: belay status"];
  return [
    ...branches.flatMap((branch) => linesOfBranch(branch, paint)),
    "",
    `To land them: belay land --all${flagOf(into)}`,
  ];
}

function flagOf(into: string | undefined): string {
  return into === undefined ? "" : safe(` --into ${shellLine([into])}`);
}

function linesOfBranch(branch: BranchOverview, paint: Paint): string[] {
  const {
    id,
    title,
    size,
    checks,
    review,
    behind,
    into,
    after,
    conflicts,
    conflicts_with: others,
    original_checks: originals,
  } = branch;
  const facts = [
    `${plural(size.files, "file")} +${size.added} -${size.removed}`,
    checks.some(({ ok }) => ok) && "checks passed",
    review && (review === "approve" ? "approved" : "accepted against its review"),
    behind > 0 ? `${plural(behind, "commit")} behind ${into}` : `up to date with ${into}`,
    after.length > 0 && `after ${after.join(", ")}`,
    branch.pull_request,
  ];
  const cautions = [
    !checks.some(({ ok }) => ok) && "It ran no check.",
    originals && originals.outcome !== "passed" && describeOriginals(originals),
    conflicts.length > 0 && `Conflicts with ${into} in ${listOf(conflicts, 5)}.`,
    others.length > 0 && `Conflicts with job ${others.join(", ")}.`,
    branch.unlanded_children.length > 0 && `Its children ${branch.unlanded_children.join(", ")} have not landed in it.`,
    ...branch.obstacles,
  ].filter((line) => typeof line === "string");
  const state = cautions.length > 0 ? paint.yellow("needs a look") : paint.green("ready");
  return [
    `${paint.bold(id)} ${state}: ${safe(oneLine(title, 80))}`,
    paint.dim(`  ${safe(facts.filter(Boolean).join(" · "))}`),
    ...cautions.map((line) => `  ${safe(line)}`),
  ];
}

export function resultLines(
  results: readonly LandingResult[],
  { resolve, into }: { resolve: boolean; into: string | undefined },
  paint: Paint,
): string[] {
  if (results.length === 0) return branchLines([], paint);
  const lines = results.flatMap(({ id, outcome, reason, output }) => [
    `${id} ${(outcome === "landed" || outcome === "pull_request" ? paint.green : paint.red)(outcome.replaceAll("_", " "))}: ${safe(reason)}`,
    ...safe(output)
      .split("\n")
      .filter(Boolean)
      .slice(-OUTPUT_LINES)
      .map((line) => `${paint.dim("  |")} ${line}`),
  ]);
  const fixable = results.flatMap(({ id, outcome }) =>
    ["conflict", "checks_failed", "needs_other"].includes(outcome) ? id : [],
  );
  const canBeSentBack =
    !resolve &&
    results.some(
      ({ outcome, fails_without }) => outcome === "conflict" || (outcome === "checks_failed" && !fails_without),
    );
  return canBeSentBack
    ? [...lines, `To send them back to their agents: belay land ${fixable.join(" ")} --resolve${flagOf(into)}`]
    : lines;
}

export function discardLines({
  id,
  title,
  path,
  branch,
  commits,
  uncommitted,
  other_files,
  saved_in,
  kept_as,
}: Discarded): string[] {
  return [
    `Job ${id}: ${oneLine(title, 80)}`,
    `  Removes ${path} and the branch ${branch}.`,
    ...commits.slice(0, 10).map((subject) => `  commit ${oneLine(subject, 100)}`),
    uncommitted.length > 0 && `  Uncommitted: ${listOf(uncommitted, 10)}`,
    `  Its work stays as ${kept_as} for as long as snapshots are kept.`,
    other_files.length > 0 && `  Copied to ${saved_in}: ${listOf(other_files, 10)}`,
  ].flatMap((line) => (line ? safe(line) : []));
}
