import { stripVTControlCharacters } from "node:util";
import { canonicalJson } from "../../core/digest.ts";
import { listOf, oneLine } from "../../core/text.ts";
import type { DateOrder, HistoryOptions } from "./options.ts";
import type { PastJob } from "./past-job.ts";
import { statusReader } from "./statuses.ts";
import { badHistory, type RowSink, type Table } from "./table.ts";
import { type EitherOrder, parseTime } from "./times.ts";

const MAX_PLACES = 5;
const PLAIN = /^[ -~]*$/;
/** How databases and spreadsheets write an empty cell. */
const NOTHING = /^(?:null|none|nan|n\/a|\\N|-)$/i;

/** The rows that could not be read. */
export interface Skipped {
  count: number;
  unit: Table["unit"];
  first: { at: number; reason: string }[];
}

type Time = ReturnType<typeof parseTime>;

/** Turns rows, whose cells are in the order of `FIELDS`, into jobs. */
export class JobCollector implements RowSink {
  readonly skipped: Skipped;
  readonly #file: string;
  readonly #options: HistoryOptions;
  readonly #outcomeOf: ReturnType<typeof statusReader>;
  readonly #jobs: PastJob[] = [];
  /** Those whose dates wait for the whole file to show whether the day comes first. */
  readonly #undated: { job: PastJob; place: number; time: Time; end: Time }[] = [];
  /** The first date that only this order can read, or that both can. */
  readonly #examples: Partial<Record<DateOrder | "both", string>> = {};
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

  row(place: number, cells: readonly unknown[], short = false): void {
    const [lane = "", title = "", status = "", timeText = "", endText = "", error = ""] = cells.map(textOf);
    const time = this.#timeOf(timeText, place);
    const outcome = this.#outcomeOf(status);
    if (time === null) this.skip(place, timeText ? `\`${oneLine(timeText, 40)}\` is no time` : "no time");
    else if (!lane || !status) this.skip(place, lane ? "no status" : "no lane");
    else if (!outcome && short) this.skip(place, "cut short");
    else if (!outcome) this.#strangeWords.set(status, this.#strangeWords.get(status) ?? place);
    else {
      const job: PastJob = { lane, title, atMs: 0, endedAtMs: null, outcome, error: NOTHING.test(error) ? "" : error };
      // Such a status is all that some histories say of the cause.
      if (outcome === "failure" && /^time/i.test(status)) job.error ||= "Timed out";
      const end = endText ? this.#timeOf(endText, place) : null;
      if (isEither(time) || isEither(end)) this.#undated.push({ job, place, time, end });
      else this.#add(job, time, end);
    }
  }

  finish(): PastJob[] {
    this.#refuseStrangeWords();
    const order = this.#dateOrder();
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
    const time = parseTime(text);
    if (isEither(time)) {
      const order = time.mdy === null ? "dmy" : time.dmy === null ? "mdy" : "both";
      this.#examples[order] ??= `\`${oneLine(text, 40)}\` (${this.skipped.unit} ${place})`;
    }
    return time;
  }

  #dateOrder(): DateOrder {
    if (this.#options.dateOrder) return this.#options.dateOrder;
    const { dmy, mdy, both } = this.#examples;
    const fix = "Give --date-order dmy or --date-order mdy.";
    if (dmy && mdy) throw badHistory(this.#file, `${dmy} has the day first, but ${mdy} the month. ${fix}`);
    if (both && !dmy && !mdy) throw badHistory(this.#file, `${both} could have the day or the month first. ${fix}`);
    return mdy ? "mdy" : "dmy";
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

function isEither(time: Time): time is EitherOrder {
  return typeof time === "object" && time !== null;
}

function textOf(cell: unknown): string {
  const text = typeof cell === "object" && cell !== null ? canonicalJson(cell) : String(cell ?? "");
  return (PLAIN.test(text) ? text : stripVTControlCharacters(text).replaceAll("\0", "").normalize()).trim();
}
