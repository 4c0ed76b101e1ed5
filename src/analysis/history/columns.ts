import { memoize } from "../../core/memoize.ts";
import { listOf, oneLine } from "../../core/text.ts";
import { FIELDS, type Field, type HistoryOptions } from "./options.ts";
import { badHistory, keyOf } from "./table.ts";

/** From the surest names to the least sure. Only two of the same rank are ambiguous. */
const NAMES: Record<Field, readonly string[]> = {
  lane: [
    "lane target_agent 레인 대상_에이전트",
    "agent agent_name agent_id 에이전트",
    "worker queue assignee 작업자 담당자 담당",
  ],
  title: [
    "title 제목",
    "task_title job_title task_name job_name subject 작업명 작업_제목",
    "name task job 이름 작업",
    "prompt description summary 설명",
  ],
  status: ["status 상태", "state job_status task_status 작업_상태", "outcome", "result 결과"],
  time: [
    "created_at time 생성_일시 생성_시각 생성_시간",
    "timestamp created submitted_at queued_at enqueued_at 등록_일시",
    "started_at start_time 시작_일시 시작_시각 시작_시간",
    "일시 시각",
    "시간",
    "datetime date 날짜 일자 생성일 등록일",
  ],
  end: ["ended_at finished_at completed_at end_time 종료_일시 종료_시각 종료_시간 완료_일시 완료_시각 완료_시간"],
  error: [
    "error 오류 에러",
    "error_message error_text error_msg last_error 오류_메시지 에러_메시지 오류_내용",
    "failure_reason error_code 실패_사유 오류_코드",
    "reason 사유",
  ],
};

const DATE_NAMES = ["date", "날짜", "일자"];

const REQUIRED: readonly Field[] = ["lane", "status", "time"];

const ranksOf = memoize((field: Field) => NAMES[field].map((rank) => rank.split(" ").map(keyOf)));

function candidates(columns: readonly string[], field: Field, options: HistoryOptions): number[] {
  const named = options.columns?.[field];
  const where = (matches: (column: string) => boolean): number[] =>
    columns.flatMap((column, index) => (matches(column) ? [index] : []));
  const exact = where((column) => column === named);
  if (exact.length > 0) return exact;
  const ranks = named === undefined ? ranksOf(field) : [[keyOf(named)]];
  return ranks.map((keys) => where((column) => keys.includes(keyOf(column)))).find(({ length }) => length > 0) ?? [];
}

export function holdsJobs(columns: readonly string[], options: HistoryOptions): boolean {
  const fields = fieldsIn(columns, options);
  return REQUIRED.every((field) => fields.includes(field));
}

/** The fields for which these names have a column. It tells a header from a title, and a table of jobs from others. */
export function fieldsIn(columns: readonly string[], options: HistoryOptions): Field[] {
  return FIELDS.filter((field) => candidates(columns, field, options).length > 0);
}

/**
 * The place of each of `FIELDS`, and then of the dates for a time and an end that are only times of day. It is -1 for
 * one that may be missing and is.
 */
export function placesOf(file: string, columns: readonly string[], options: HistoryOptions): number[] {
  const shown = (names: readonly string[]): string =>
    listOf(
      names.filter(Boolean).map((name) => `\`${oneLine(name, 40)}\``),
      12,
    );
  const places = FIELDS.map((field) => {
    const found = candidates(columns, field, options);
    const named = options.columns?.[field];
    if (found.length > 1) {
      const names = found.map((index) => columns[index] ?? "");
      const fix = new Set(names).size > 1 ? `Choose one with --${field}-column` : "Rename or remove all but one";
      throw badHistory(file, `the ${field} could be in any of the columns ${shown(names)}. ${fix}.`);
    }
    if (found.length > 0 || (named === undefined && !REQUIRED.includes(field))) return found[0] ?? -1;
    const missing = named === undefined ? `for the ${field}` : shown([named]);
    throw badHistory(file, `there is no column ${missing}. Give --${field}-column one of: ${shown(columns)}.`);
  });
  const keys = columns.map(keyOf);
  const dateFor = (field: Field, otherwise: readonly string[]): number => {
    const own = places[FIELDS.indexOf(field)] ?? -1;
    const stem = keys[own]?.replace(/(time|at|시간|시각)$/, "") ?? "";
    const names = [...DATE_NAMES.map((name) => stem + name), ...otherwise];
    return names.map((name) => keys.indexOf(name)).find((index) => own >= 0 && index >= 0 && index !== own) ?? -1;
  };
  return [...places, dateFor("time", DATE_NAMES), dateFor("end", [])];
}
