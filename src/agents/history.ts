import type { AgentEvent, Call } from "../core/events.ts";
import type { JsonObject } from "../core/json.ts";
import type { Env } from "../core/machine.ts";

/** The transcripts that an agent CLI keeps of its own accord. Nothing here writes. */
export interface History {
  /** The CLI's name, for people. */
  label: string;
  /** Where `find` looks. */
  folder(env: Env): string;
  /** The conversations that were started in `root` or below it. */
  find(root: string, env: Env): Transcript[];
  /** By its content, whatever its name. Null for a file that this CLI did not write. */
  recognise(file: string): Transcript | null;
}

/** One conversation, with its subagents. */
export interface Transcript {
  id: string;
  /** The folder that it was started in, if that is on record. */
  cwd: string | null;
  /** The main thread's first. */
  files: readonly string[];
  /** All its threads as one stream, in order of time. No line is fatal. */
  events(listener: LineListener): Iterable<TimedEvent>;
}

export type PastEvent =
  | AgentEvent
  /** What a person asked. A copy of the conversation, as a fork makes, has the same `key`. */
  | { type: "prompt"; text: string; key: string | undefined }
  | { type: "call"; call: Call }
  /** The CLI has exited. */
  | { type: "end" };

/** The time is null until the transcript has given one. */
export type TimedEvent = PastEvent & { atMs: number | null };

export interface SkippedLine {
  file: string;
  /** From 1. */
  line: number;
  /** `cut` is not a JSON object, and `unknown` is one that Belay cannot place. */
  why: "cut" | "unknown";
}

export interface LineListener {
  /** This many more bytes have been read. */
  read(bytes: number): void;
  skipped(line: SkippedLine): void;
}

/** Translates the records of one file, in order. */
export interface Translator {
  /** Null for a record of an unknown kind. */
  translate(record: JsonObject): PastEvent[] | null;
  /** A date in ISO form. Absent: the record's `timestamp`. */
  timeOf?(record: JsonObject): unknown;
}
