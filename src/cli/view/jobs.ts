import { clip, formatCount, formatDuration, formatUsd, oneLine, plural } from "../../core/text.ts";
import type { JobRecord } from "../../supervisor/jobs/record.ts";
import { aboutText, evidenceLines, headline, meterText, stateText, waitText } from "./job.ts";
import { type Paint, safe, table } from "./terminal.ts";

const ANSWER_LINES = 12;

export function jobTable(records: readonly JobRecord[], paint: Paint, nowMs: number): string {
  const header = ["JOB", "LANE", "ROLE", "STATE", "TOKENS", "COST", "TIME", "AGE", "TITLE"].map(paint.dim);
  const rows = records.map((record) => [
    record.id,
    safe(record.lane),
    safe(record.role),
    stateText(record, paint) + (record.changed_nothing ? " (no change)" : ""),
    record.usage.tokens === null ? "-" : formatCount(record.usage.tokens),
    record.usage.cost_usd === null ? "-" : `~${formatUsd(record.usage.cost_usd)}`,
    formatDuration(record.usage.time_s * 1000),
    formatDuration(Math.round((nowMs - Date.parse(record.created_at)) / 1000) * 1000),
    safe(oneLine(record.title, 50)),
  ]);
  const [first, ...lines] = table([header, ...rows]).split("\n");
  const withWaits = records.flatMap(({ id, waits_for, retry_at }, index) => [
    lines[index],
    ...(waits_for
      ? [paint.dim(`${" ".repeat(id.length)}  waits for ${safe(waitText({ waits_for, retry_at }) ?? "")}`)]
      : []),
  ]);
  return [first, ...withWaits].join("\n");
}

/** For somebody who has been away: what each job came to, oldest first, and what to type next. */
export function jobDigest(records: readonly JobRecord[], paint: Paint): string {
  const states = [...new Set(records.map(({ state }) => state))];
  const counts = states.map(
    (state) => `${formatCount(records.filter((each) => each.state === state).length)} ${state}`,
  );
  const blocks = records.toReversed().map((record) => {
    const lines = [
      headline(record, paint),
      ...(record.attempts.length > 0 ? [paint.dim(meterText(record))] : []),
      ...answerLines(record, paint),
      ...evidenceLines(record, paint),
      ...(record.next_command ? [`Next: ${paint.cyan(record.next_command)}`] : []),
    ];
    return [paint.bold(aboutText(record)), ...lines.map((line) => `  ${line}`)].join("\n");
  });
  return [...blocks, `${plural(records.length, "job")}: ${counts.join(", ")}.`].join("\n\n");
}

function answerLines({ id, answer }: JobRecord, paint: Paint): string[] {
  const lines = answer === null ? [] : safe(answer).trim().split("\n");
  const rest =
    lines.length > ANSWER_LINES ? [`${plural(lines.length - ANSWER_LINES, "more line")}: belay status ${id}`] : [];
  return [...lines.slice(0, ANSWER_LINES).map((line) => clip(line, 400)), ...rest.map(paint.dim)].map(
    (line) => `${paint.dim("|")} ${line}`,
  );
}
