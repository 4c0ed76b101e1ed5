import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { withoutByteOrderMark } from "../core/decode.ts";
import { isObject, type JsonObject, parseObject, stringOf } from "../core/json.ts";
import type { LineListener, PastEvent, Position, TimedEvent, Transcript, Translator } from "./history.ts";
import { documentHead, readDocument, whyTooLarge } from "./history-documents.ts";
import { FileTail } from "./tail.ts";

/** Small, since many files are opened only for their first line, and many subagents may be open at once. */
const CHUNK_BYTES = 64 * 1024;
const HEAD_LINES = 100;

interface ThreadFile {
  file: string;
  translator(): Translator;
}

/** The record is null if its text is not a JSON object. */
interface Entry {
  position: Position;
  record: JsonObject | null;
}

/** The paths in a folder, which need not exist. */
export function pathsIn(folder: string, name: RegExp, recursive = false): string[] {
  if (!existsSync(folder) || !statSync(folder).isDirectory()) return [];
  const names = readdirSync(folder, { recursive, encoding: "utf8" }).filter((each) => name.test(each));
  return names.sort().map((each) => join(folder, each));
}

/**
 * The first line that passes the test, if it is near the start. Any number of lines that pass `isPreamble` may come
 * before it. A pipe is left unread, and so is a file that is one JSON document.
 */
export function firstRecord(
  file: string,
  test: (record: JsonObject) => boolean,
  isPreamble: (record: JsonObject) => boolean = () => false,
): JsonObject | null {
  if (!existsSync(file) || !statSync(file).isFile() || documentHead(file)) return null;
  let left = HEAD_LINES;
  for (const line of linesOf(new FileTail(file))) {
    const record = parseObject(line);
    if (record && test(record)) return record;
    if (record && isPreamble(record)) continue;
    if (--left === 0) break;
  }
  return null;
}

/** A file that ends inside its first record, too soon to show who wrote it. Reading it only counts that line as cut. */
export function cutTranscript(file: string): Transcript | null {
  if (!existsSync(file) || !statSync(file).isFile() || documentHead(file)) return null;
  const [line = "", second] = linesOf(new FileTail(file));
  // A trace has `steps`, and a bad line in one is an error.
  if (second !== undefined || !line.startsWith("{") || parseObject(line) || line.includes('"steps"')) return null;
  const cwd = stringOf(parseObject(`{${/"cwd": ?"(?:[^"\\]|\\.)*"/.exec(line)?.[0] ?? ""}}`)?.cwd) ?? null;
  const thread = { file, translator: () => ({ translate: () => null }) };
  return { id: file, cwd, files: [file], events: (listener) => eventsIn(thread, listener) };
}

/** Stands for a file that cannot be replayed. Reading it only reports that. */
export function leftOut(file: string, why: string): Transcript {
  return {
    id: file,
    cwd: null,
    files: [file],
    events(listener) {
      listener.skippedFile({ file, why });
      return [];
    },
  };
}

/** For a file that is where a CLI keeps its transcripts, and that its reader does not know. Null if it is empty. */
export function unrecognised(file: string): Transcript | null {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size === 0) return null;
  if (file.endsWith(".zst")) return leftOut(file, "is compressed. Unpack it with `zstd -d`, and it will be read.");
  return cutTranscript(file) ?? leftOut(file, "does not begin like any transcript that Belay knows.");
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
      advance(eventsIn(due.thread, listener, true));
    }
    const first = open.shift();
    if (!first) return;
    yield first.next;
    advance(first.rest);
  }
}

function* eventsIn(thread: ThreadFile, listener: LineListener, inSubagentFile = false): Generator<TimedEvent> {
  const { file } = thread;
  const translator = thread.translator();
  const entries = documentHead(file) ? documentEntries(file, listener) : lineEntries(file, listener);
  let atMs: number | null = null;
  for (const { position, record } of entries) {
    const events = record && translated(translator, record);
    if (!record || !events) {
      listener.skipped({ file, ...position, why: record ? "unknown" : "cut" }, atMs);
      continue;
    }
    atMs = msOf(translator.timeOf?.(record) ?? record.timestamp) ?? atMs;
    for (const event of events) yield { ...event, atMs: event.atMs ?? atMs, inSubagentFile };
  }
  for (const event of translator.finish?.() ?? []) yield { ...event, atMs: event.atMs ?? atMs, inSubagentFile };
}

function* lineEntries(file: string, listener: LineListener): Generator<Entry> {
  const tail = new FileTail(file);
  let line = 0;
  let reportedBytes = 0;
  for (const text of linesOf(tail)) {
    line++;
    if (tail.consumed > reportedBytes) listener.read(tail.consumed - reportedBytes);
    reportedBytes = tail.consumed;
    if (/\S/.test(text)) yield { position: { line }, record: parseObject(text) };
  }
}

function* documentEntries(file: string, listener: LineListener): Generator<Entry> {
  listener.read(statSync(file).size);
  const tooLarge = whyTooLarge(file);
  if (tooLarge) {
    listener.skippedFile({ file, why: tooLarge });
    return;
  }
  const { records, damagedLine } = readDocument(file);
  for (const [index, record] of records.entries())
    yield { position: { message: index + 1 }, record: isObject(record) ? record : null };
  if (damagedLine === null) return;
  listener.skippedFile({
    file,
    why: `stops being JSON at line ${damagedLine}. Only the messages before that were read.`,
  });
  yield { position: { line: damagedLine }, record: null };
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
  const first = firstRecord(file, (record) => timeOf(record) !== null);
  return timeOf(first) ?? msOf(documentHead(file)?.startTime) ?? 0;
}

function* linesOf(tail: FileTail): Generator<string> {
  for (const line of tail.lines(CHUNK_BYTES)) yield withoutByteOrderMark(line);
  yield* tail.end().map(withoutByteOrderMark);
}

export function msOf(time: unknown): number | null {
  return Date.parse(stringOf(time) ?? "") || null;
}
