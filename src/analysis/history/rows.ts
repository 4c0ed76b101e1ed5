import { stripVTControlCharacters } from "node:util";
import { canonicalJson } from "../../core/digest.ts";
import { listOf, oneLine } from "../../core/text.ts";
import { DateClues } from "./date-order.ts";
import type { HistoryOptions } from "./options.ts";
import type { PastJob } from "./past-job.ts";
import { statusReader } from "./statuses.ts";
import { badHistory, type RowSink, type Table } from "./table.ts";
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
