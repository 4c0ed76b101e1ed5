import { type BranchOverview, cautionsOn, factsOn } from "../../core/branch-overview.ts";
import type { LandingResult } from "../../core/landing.ts";
import { listOf, oneLine, shellLine } from "../../core/text.ts";
import type { Discarded } from "../../supervisor/landing/discard.ts";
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
  const { id, title, pull_request: url } = branch;
  const [facts, cautions] = [[...factsOn(branch), url], cautionsOn(branch)];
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
