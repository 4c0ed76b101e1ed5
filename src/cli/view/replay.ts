import type { Question, Replayed } from "../../analysis/replay/replay.ts";
import { type Budget, formatAmounts } from "../../core/budget.ts";
import { formatCount, formatDuration, formatUsd, isoOf, oneLine, plural } from "../../core/text.ts";
import { unjudgedCalls, untriedOnAll, untriedOnRun } from "./replay-gaps.ts";
import { afterStop, type Spent, usageOf } from "./replay-json.ts";
import { out, safe } from "./terminal.ts";

/** In a longer history, only the stopped runs are listed, and the questions are grouped. */
const MAX_RUNS_IN_FULL = 20;
const MAX_QUESTIONS = 10;
const ELSEWHERE =
  "Some runs do not say where they ran. They were judged as if here, which may ask more than they would have.";

export function replayReport(runs: readonly Replayed[], budget: Budget): string {
  const blocks =
    runs.length <= MAX_RUNS_IN_FULL
      ? runs.map((run) => [...runLines(run), ...questionsOf(run)])
      : [...runs.filter((run) => run.stop).map(runLines), commonQuestions(runs)];
  return [...blocks, summary(runs, budget)].flatMap((lines) => lines.join("\n") || []).join("\n\n");
}

function formatSpent({ tokens, time_s: seconds, cost_usd: usd }: Spent): string {
  return [
    tokens === null ? "unknown tokens" : plural(tokens, "token"),
    ...(seconds === null ? [] : [formatDuration(seconds * 1000)]),
    ...(usd ? [`about ${formatUsd(usd)}`] : []),
  ].join(", ");
}

function outcomeOf({ resolved }: Replayed): string | null {
  return resolved === null ? null : resolved ? "succeeded" : "failed";
}

function text(words: string, maxChars: number): string {
  return safe(oneLine(words, maxChars));
}

function runLines(run: Replayed): string[] {
  const { stop, steps } = run;
  const when = isoOf(run.startedAtMs)?.replace(/T(\d\d:\d\d).*/, " $1 UTC");
  const about = [run.source, text(run.id, 80), when, outcomeOf(run)].filter(Boolean).join("  ");
  const after = afterStop(run);
  // A plain program has no steps.
  const where = stop && steps > 0 ? ` at step ${stop.step + 1} of ${steps}` : "";
  return [
    ...(run.title ? [out.bold(text(run.title, 100)), `  ${out.dim(about)}`] : [out.bold(about)]),
    stop
      ? `  ${out.red(`Stopped${where} (${stop.signal})`)}: ${text(stop.reason, 200)}`
      : `  ${out.green("Not stopped")}: ${plural(steps, "step")}, ${formatSpent(usageOf(run))}.`,
    ...(after ? [`  Spent after that: ${formatSpent(after)}.`] : []),
    ...untriedOnRun(run).map((line) => `  ${out.yellow(line)}`),
  ];
}

function questionsOf({ questions }: Replayed): string[] {
  return questionLines(questions.map((question) => [question, `at step ${question.step + 1}`]));
}

function commonQuestions(runs: readonly Replayed[]): string[] {
  const counts = new Map<string, [Question, number]>();
  for (const question of runs.flatMap((run) => run.questions)) {
    const key = `${question.verdict} ${question.command}`;
    counts.set(key, [question, (counts.get(key)?.[1] ?? 0) + 1]);
  }
  const common = [...counts.values()].sort(([, a], [, b]) => b - a);
  const lines = questionLines(common.map(([question, count]) => [question, plural(count, "time")]));
  return lines.length > 0 ? [out.bold("In all runs"), ...lines] : [];
}

function questionLines(questions: readonly (readonly [Question, when: string])[]): string[] {
  const more = questions.length - MAX_QUESTIONS;
  return [
    ...questions
      .slice(0, MAX_QUESTIONS)
      .flatMap(([{ verdict, command, grade, reason }, when]) => [
        `  ${out.yellow(`${verdict === "ask" ? "Asks" : "Denied"} ${when}`)}: ${text(command, 120)}`,
        `    ${out.dim(`${grade}: ${text(reason, 200)}`)}`,
      ]),
    ...(more > 0 ? [`  And ${formatCount(more)} more, which --json lists.`] : []),
  ];
}

function summary(runs: readonly Replayed[], budget: Budget): string[] {
  const stopped = runs.filter((run) => run.stop);
  const tallies = ["succeeded", "failed"].flatMap((label) => {
    const count = (some: readonly Replayed[]): number => some.filter((run) => outcomeOf(run) === label).length;
    return count(runs) > 0 ? [`${formatCount(count(stopped))} of ${formatCount(count(runs))} that ${label}`] : [];
  });
  const afters = stopped.flatMap((run) => afterStop(run) ?? []);
  const total = (key: keyof Spent): number | null =>
    afters.reduce<number | null>((sum, { [key]: each }) => (typeof each === "number" ? (sum ?? 0) + each : sum), null);
  const spent = formatSpent({ tokens: total("tokens"), time_s: total("time_s"), cost_usd: total("cost_usd") });
  const partly = (["tokens", "time_s", "cost_usd"] as const).some(
    (key) => total(key) && afters.some((each) => each[key] === null),
  );
  const calls = (verdict: Question["verdict"]): number =>
    runs.reduce((sum, run) => sum + run.questions.filter((each) => each.verdict === verdict).length, 0);
  const steps = runs.reduce((sum, run) => sum + run.steps, 0);
  const uncertain = runs.filter((run) => !run.stop && Object.keys(run.untried).length > 0).length;
  const limits = [...formatAmounts(budget.limits), ...(budget.personIsPresent ? [] : ["loops"])].join(", ");
  return [
    `Belay would have stopped ${formatCount(stopped.length)} of ${plural(runs.length, "run")}${tallies.length > 0 ? `: ${tallies.join(", ")}` : ""}.`,
    ...(uncertain > 0 ? [`It might have stopped ${formatCount(uncertain)} more, whose record is incomplete.`] : []),
    ...untriedOnAll(runs),
    ...(total("tokens") !== null || total("time_s") !== null
      ? [`Spent after those stops${partly ? ", as far as is known" : ""}: ${spent}.`]
      : []),
    `Of ${plural(steps, "call")}, it would have asked about ${formatCount(calls("ask"))} and denied ${formatCount(calls("deny"))}.`,
    ...unjudgedCalls(runs),
    ...(runs.some((run) => run.workspace === null && run.questions.length > 0) ? [ELSEWHERE] : []),
    out.dim(`Limits: ${limits}. Try others with --tokens, --time and --cost, or fit them with --suggest.`),
  ];
}
