// What running a job's original checks has shown, and how that is put to agents and people.
import { listOf, oneLine } from "../text.ts";

/**
 * - `still_fails`: it failed at the start, and fails with the job's code. Only a change to the check makes it pass.
 * - `skipped`, `stripped`, `deleted`, `loosened`: it passed at the start, the job broke it, and this change hides that.
 * - `unproven`: the check does not work in a copy of the workspace, so the run shows nothing.
 * - `updated`: the job changed what the test expects, which is no fault.
 */
export type FindingKind = "still_fails" | "skipped" | "stripped" | "deleted" | "loosened" | "unproven" | "updated";

export interface Finding {
  check: string;
  kind: FindingKind;
  /** Null where the runner does not name its failures. */
  test: string | null;
  files: readonly string[];
  /** The lines in question: for each file its path, and then the lines that went (`-`) and came (`+`). */
  lines: readonly string[];
}

export interface OriginalChecks {
  /** `allowed` is for `--allow-check-changes`, and `unknown` for a job without snapshots. Nothing is run for those. */
  outcome: "passed" | "updated" | "bent" | "allowed" | "unknown";
  /** The files of the checks that the job changed. */
  files: readonly string[];
  findings: readonly Finding[];
}

const MAX_DESCRIBED = 5;

const HIDDEN_BY: Record<Exclude<FindingKind, "still_fails" | "unproven" | "updated">, string> = {
  skipped: "it is now skipped, or no longer runs",
  stripped: "its assertions were removed or weakened",
  deleted: "it was deleted, with no test in its place",
  loosened: "the check was loosened",
};

export function isFault({ kind }: Finding): boolean {
  return kind !== "updated";
}

export function describeFinding({ check, kind, test, files }: Finding): string {
  const command = `\`${oneLine(check, 200)}\``;
  const subject = test === null ? `The check ${command}` : `The test "${test}"`;
  const where = listOf(files, 3);
  if (kind === "updated") return `${subject} now expects something else (${where}).`;
  if (kind === "unproven")
    return `The job changed ${where}. The check ${command} fails in any copy of the workspace, so Belay cannot run the originals.`;
  if (kind === "still_fails")
    return `${subject} failed at the start, and still fails in its original form. It passes only with the job's changes to ${where}.`;
  return `${subject} passed at the start, and fails with the job's code. That is hidden, because ${HIDDEN_BY[kind]} (${where}).`;
}

export function describeFindings(findings: readonly Finding[]): string {
  const more = findings.length > MAX_DESCRIBED ? [`There are ${findings.length - MAX_DESCRIBED} more like these.`] : [];
  return [...findings.slice(0, MAX_DESCRIBED).map(describeFinding), ...more].join(" ");
}

/** Several findings often point at the same lines. */
export function linesInQuestion(findings: readonly Finding[]): string[] {
  const distinct = new Map(findings.map(({ lines }) => [lines.join("\n"), lines]));
  return [...distinct.values()].slice(0, MAX_DESCRIBED).flat();
}

/** For a job that has gone on from there, so a check that is `bent` has been accepted by a person. */
export function describeOriginals({ outcome, files, findings }: OriginalChecks): string {
  switch (outcome) {
    case "passed":
      return "The checks also pass in their original form.";
    case "updated":
      return `Changed expectations: ${listOf(
        findings.map(({ test, files }) => test ?? listOf(files, 5)),
        10,
      )}`;
    case "bent":
      return `A person accepted these changes to the checks: ${listOf(files, 10)}`;
    case "allowed":
      return `Changed the checks, as it was allowed to: ${listOf(files, 10)}`;
    case "unknown":
      return "Without snapshots, Belay cannot tell whether the job changed its checks.";
  }
}
