import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { type JsonObject, parseObject, stringOf } from "../core/json.ts";
import type { LineListener, PastEvent, TimedEvent, Transcript, Translator } from "./history.ts";
import { FileTail } from "./tail.ts";

/** Small, since many files are opened only for their first line, and many subagents may be open at once. */
const CHUNK_BYTES = 64 * 1024;
const HEAD_LINES = 100;

interface ThreadFile {
  file: string;
  translator(): Translator;
}

/** The paths in a folder, which need not exist. */
export function pathsIn(folder: string, name: RegExp, recursive = false): string[] {
  if (!existsSync(folder) || !statSync(folder).isDirectory()) return [];
  const names = readdirSync(folder, { recursive, encoding: "utf8" }).filter((each) => name.test(each));
  return names.sort().map((each) => join(folder, each));
}

/** The first record that passes the test, if it is near the start. A pipe is left unread. */
export function firstRecord(file: string, test: (record: JsonObject) => boolean): JsonObject | null {
  if (!existsSync(file) || !statSync(file).isFile()) return null;
  let left = HEAD_LINES;
  for (const line of linesOf(new FileTail(file))) {
    const record = recordIn(line);
    if (record && test(record)) return record;
    if (--left === 0) break;
  }
  return null;
}

/** A file that ends inside its first record, too soon to show who wrote it. Reading it only counts that line as cut. */
export function cutTranscript(file: string): Transcript | null {
  if (!existsSync(file) || !statSync(file).isFile()) return null;
  const [line = "", second] = linesOf(new FileTail(file));
  // A trace has `steps`, and a bad line in one is an error.
  if (second !== undefined || !/^\ufeff?\{/.test(line) || recordIn(line) || line.includes('"steps"')) return null;
  const cwd = stringOf(parseObject(`{${/"cwd": ?"(?:[^"\\]|\\.)*"/.exec(line)?.[0] ?? ""}}`)?.cwd) ?? null;
  const thread = { file, translator: () => ({ translate: () => null }) };
  return { id: file, cwd, files: [file], events: (listener) => eventsIn(thread, listener) };
}

/** Interleaves threads by time. A subagent's file is opened only when its time has come. */
export function* mergeThreads([main, ...others]: readonly ThreadFile[], listener: LineListener): Generator<TimedEvent> {
  const waiting = others.map((thread) => ({ thread, atMs: startOf(thread.file) })).sort((a, b) => b.atMs - a.atMs);
  const open: { next: TimedEvent; rest: Iterator<TimedEvent> }[] = [];
  const timeOf = (each: (typeof open)[number] | undefined): number => (each ? (each.next.atMs ?? 0) : Infinity);
  const advance = (rest: Iterator<TimedEvent>): void => {
    const { done, value: next } = rest.next();
    if (done) return;
    const later = open.findIndex((each) => timeOf(each) >= (next.atMs ?? 0));
    open.splice(later < 0 ? open.length : later, 0, { next, rest });
  };
  if (main) advance(eventsIn(main, listener));
  for (;;) {
    for (let due = waiting.at(-1); due && due.atMs <= timeOf(open[0]); due = waiting.at(-1)) {
      waiting.pop();
      advance(eventsIn(due.thread, listener));
    }
    const first = open.shift();
    if (!first) return;
    yield first.next;
    advance(first.rest);
  }
}

function* eventsIn({ file, translator: make }: ThreadFile, listener: LineListener): Generator<TimedEvent> {
  const [tail, translator] = [new FileTail(file), make()];
  let [line, reported] = [0, 0];
  let atMs: number | null = null;
  for (const text of linesOf(tail)) {
    line++;
    if (tail.consumed > reported) listener.read(tail.consumed - reported);
    reported = tail.consumed;
    if (!/\S/.test(text)) continue;
    const record = recordIn(text);
    const events = record && translated(translator, record);
    if (!record || !events) {
      listener.skipped({ file, line, why: record ? "unknown" : "cut" });
      continue;
    }
    atMs = msOf(translator.timeOf?.(record) ?? record.timestamp) ?? atMs;
    for (const event of events) yield { ...event, atMs };
  }
}

function translated(translator: Translator, record: JsonObject): PastEvent[] | null {
  try {
    return translator.translate(record);
  } catch {
    // The readers of calls are the hooks', which refuse what they cannot read.
    return null;
  }
}

function startOf(file: string): number {
  const timeOf = (record: JsonObject | null): number | null => msOf(record?.timestamp);
  return timeOf(firstRecord(file, (record) => timeOf(record) !== null)) ?? 0;
}

function* linesOf(tail: FileTail): Generator<string> {
  yield* tail.lines(CHUNK_BYTES);
  yield* tail.end();
}

function recordIn(line: string): JsonObject | null {
  return parseObject(line.startsWith("\ufeff") ? line.slice(1) : line);
}

function msOf(time: unknown): number | null {
  return Date.parse(stringOf(time) ?? "") || null;
}
