import type { ApprovalRecord } from "../../core/approval-record.ts";
import { targetOf } from "../../core/risk/rules.ts";
import { clip, formatDuration } from "../../core/text.ts";
import type { WaiverRecord } from "../../supervisor/approvals/rules.ts";
import { type Paint, safe } from "./terminal.ts";

const MAX_INPUT_CHARS = 4000;

/** An approver must see all that would run, so nothing is stripped: what cannot be shown is spelled out. */
function exact(text: string): string {
  return text.replace(/(?!\n)[\p{Cc}\p{Cf}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

export function actionText({ tool, command, paths }: ApprovalRecord["action"]): string {
  return exact(command ?? [tool, ...paths].join(" "));
}

export function requestLines({ id, job, grade, reason, action }: ApprovalRecord, paint: Paint): string[] {
  const input =
    action.input === undefined
      ? []
      : [
          `  with ${exact(clip(JSON.stringify(action.input), MAX_INPUT_CHARS))}`,
          ...(JSON.stringify(action.input).length > MAX_INPUT_CHARS
            ? ["  That is cut. `belay approvals --json` has all of it."]
            : []),
        ];
  return [
    paint.bold(
      `Request ${id} ${job ? `of job ${job}` : "for an effect"}: ${grade === "R2" ? paint.red("R2, irreversible") : grade}`,
    ),
    ...actionText(action)
      .split("\n")
      .map((line) => `  ${paint.cyan("|")} ${line}`),
    ...input,
    ...(action.cwd ? [`  in ${exact(action.cwd)}`] : []),
    `  ${safe(reason)}`,
  ];
}

export function waiverLine({ id, rule, added_by, project, expires_at }: WaiverRecord, nowMs: number): string {
  const where = project === null ? " in every project" : "";
  const until =
    expires_at === null ? "until it is removed" : `for another ${formatDuration(Date.parse(expires_at) - nowMs)}`;
  return safe(`${id}: ${added_by} allows \`${targetOf(rule)}\`${where} ${until}.`);
}
