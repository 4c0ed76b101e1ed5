import { stripVTControlCharacters } from "node:util";
import { canonicalJson } from "../../core/digest.ts";
import { memoize } from "../../core/memoize.ts";
import { listOf, oneLine } from "../../core/text.ts";
import { DATE_ORDERS, type DateOrder, type HistoryOptions } from "./options.ts";
import type { PastJob } from "./past-job.ts";
import { badHistory, keyOf, type RowSink, type Table } from "./table.ts";
import { type EitherOrder, hasUnknownZone, parseTime } from "./times.ts";

const MAX_PLACES = 5;
const PLAIN = /^[ -~]*$/;
/** How databases and spreadsheets write an empty cell. */
const NOTHING = /^(?:null|none|nan|n\/a|\\N|-)$/i;
const CLOCK_ONLY = /^(?:오[전후]|\d\d?(?:[:시]| ?[ap]\.?m))/i;

/** The rows that could not be read. */
export interface Skipped {
  count: number;
  unit: Table["unit"];
  first: { at: number; reason: string }[];
}

type Time = ReturnType<typeof parseTime>;

/** Turns rows, whose cells are in the order of `placesOf`, into jobs. */
export class JobCollector implements RowSink {
  readonly skipped: Skipped;
  readonly #file: string;
  readonly #options: HistoryOptions;
  readonly #outcomeOf: ReturnType<typeof statusReader>;
  readonly #jobs: PastJob[] = [];
  /** Those whose dates wait for the whole file to show their order. */
  readonly #undated: { job: PastJob; place: number; time: Time; end: Time }[] = [];
  readonly #clues = new DateClues();
  readonly #strangeWords = new Map<string, number>();

  constructor(file: string, unit: Table["unit"], options: HistoryOptions) {
    this.skipped = { count: 0, unit, first: [] };
    this.#file = file;
    this.#options = options;
    this.#outcomeOf = statusReader(options);
  }

  skip(at: number, reason: string): void {
    if (this.skipped.count++ < MAX_PLACES) this.skipped.first.push({ at, reason });
  }

  row(place: number, cells: readonly unknown[], short = false): boolean {
    const [lane = "", title = "", status = "", start = "", stop = "", error = "", date = "", endDate = ""] =
      cells.map(textOf);
    const timeText = dated(start, date);
    const time = this.#timeOf(timeText, place);
    const outcome = this.#outcomeOf(status);
    if (time === null || !lane || !status || (!outcome && short)) {
      this.skip(place, time === null ? whyNoTime(timeText) : !lane ? "no lane" : status ? "cut short" : "no status");
      return false;
    }
    if (!outcome) this.#strangeWords.set(status, this.#strangeWords.get(status) ?? place);
    else {
      const job: PastJob = { lane, title, atMs: 0, endedAtMs: null, outcome, error: NOTHING.test(error) ? "" : error };
      // Such a status is all that some histories say of the cause.
      if (outcome === "failure" && /^\P{L}*time/iu.test(status)) job.error ||= "Timed out";
      const end = stop ? this.#timeOf(dated(stop, endDate || date), place) : null;
      if (isEither(time) || isEither(end)) this.#undated.push({ job, place, time, end });
      else this.#add(job, time, end);
    }
    return true;
  }

  finish(): PastJob[] {
    this.#refuseStrangeWords();
    const order = this.#options.dateOrder ?? this.#clues.order(this.#file);
    const settled = (time: Time): number | null => (isEither(time) ? time[order] : time);
    for (const { job, place, time, end } of this.#undated) {
      const atMs = settled(time);
      if (atMs === null) this.skip(place, `no date in the order ${order}`);
      else this.#add(job, atMs, settled(end));
    }
    return this.#jobs;
  }

  #add(job: PastJob, atMs: number, endMs: number | null): void {
    job.atMs = atMs;
    job.endedAtMs = endMs !== null && endMs >= atMs ? endMs : null;
    this.#jobs.push(job);
  }

  #timeOf(text: string, place: number): Time {
    const time = parseTime(text, this.#options.dateOrder);
    if (isEither(time)) this.#clues.add(time, () => `\`${oneLine(text, 40)}\` (${this.skipped.unit} ${place})`);
    return time;
  }

  #refuseStrangeWords(): void {
    const words = [...this.#strangeWords].map(([word, at]) => `\`${oneLine(word, 40)}\` (${this.skipped.unit} ${at})`);
    if (words.length === 0) return;
    throw badHistory(
      this.#file,
      `Belay does not know the status ${listOf(words, MAX_PLACES)}. For each, give --status-means WORD=success, =failure or =unknown.`,
    );
  }
}

function dated(time: string, date: string): string {
  return date && CLOCK_ONLY.test(time) ? `${date} ${time}` : time;
}

function whyNoTime(text: string): string {
  if (!text) return "no time";
  return `\`${oneLine(text, 40)}\` ${hasUnknownZone(text) ? "has a zone that Belay does not know" : "is no time"}`;
}

function isEither(time: Time): time is EitherOrder {
  return typeof time === "object" && time !== null;
}

function textOf(cell: unknown): string {
  if (cell === undefined || cell === null || cell === "") return "";
  const text = typeof cell === "object" ? canonicalJson(cell) : String(cell);
  return (PLAIN.test(text) ? text : stripVTControlCharacters(text).replaceAll("\0", "").normalize()).trim();
}

type ExportedStatus = PastJob["outcome"];

const WORDS: Record<ExportedStatus, string> = {
  success: "done success succeeded successful complete completed finished ok pass passed 성공 완료",
  failure: "failed failure fail error errored crashed dead timeout timed_out 실패 오류",
  unknown: `queued pending new created scheduled delayed held waiting blocked assigned dispatched started running active
    in_progress processing retrying paused cancelled canceled aborted skipped dropped refused rejected expired unknown
    대기 진행중 취소`,
};

const EMOJI = /\p{So}|\p{Extended_Pictographic}|\p{Emoji_Modifier}|\p{Variation_Selector}/gu;

/** Gives undefined for a word of unknown meaning. */
function statusReader({ statuses = [] }: HistoryOptions): (word: string) => ExportedStatus | undefined {
  const usual = Object.entries(WORDS).flatMap(([outcome, words]) =>
    words.split(/\s+/).map((word) => [word, outcome as ExportedStatus] as const),
  );
  const known = new Map([...usual, ...statuses].map(([word, outcome]) => [keyOf(word), outcome]));
  return memoize((word) => known.get(keyOf(word)) ?? known.get(keyOf(word.replace(EMOJI, ""))));
}

const FIRST: Record<DateOrder, string> = { dmy: "the day", mdy: "the month", ymd: "the year" };

/** What the dates of a file show of their order. */
class DateClues {
  /** The first date of each kind, by which orders can read it and which of them agree. */
  readonly #examples = new Map<string, { time: EitherOrder; shown: string }>();

  add(time: EitherOrder, show: () => string): void {
    const readings = DATE_ORDERS.map((order) => time[order]);
    const kind = readings.map((ms) => (ms === null ? "-" : readings.indexOf(ms))).join("");
    if (!this.#examples.has(kind)) this.#examples.set(kind, { time, shown: show() });
  }

  /** Refuses a file that no order can read, or that two read differently. */
  order(file: string): DateOrder {
    const examples = [...this.#examples.values()].map((each) => ({
      ...each,
      orders: DATE_ORDERS.filter((order) => each.time[order] !== null),
    }));
    const possible = DATE_ORDERS.filter((order) => examples.every(({ orders }) => orders.includes(order)));
    const [order] = possible;
    if (!order) {
      const [one, ...others] = examples.sort((a, b) => a.orders.length - b.orders.length);
      const apart = others.find(({ orders }) => !orders.some((each) => one?.orders.includes(each)));
      const rest = (apart ? [apart] : others).map(({ shown, orders }) => `${shown} ${firstOf(orders)}`).join(", and ");
      throw badHistory(file, `${one?.shown} has ${firstOf(one?.orders)} first, but ${rest}. ${fix(DATE_ORDERS)}`);
    }
    const open = examples.find(({ time }) => possible.some((other) => time[other] !== time[order]));
    if (open) throw badHistory(file, `${open.shown} could have ${firstOf(possible)} first. ${fix(possible)}`);
    return order;
  }
}

function firstOf(orders: readonly DateOrder[] = []): string {
  return orders.map((order) => FIRST[order]).join(" or ");
}

function fix(orders: readonly DateOrder[]): string {
  return `Give --date-order ${orders.join(" or ")}.`;
}
