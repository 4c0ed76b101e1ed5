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
  /** An older file, all of whose records are in this conversation too. */
  replaces?: string;
  /** Only its start has a time. */
  untimed?: boolean;
  /** All its threads as one stream, in order of time. No line is fatal. */
  events(listener: LineListener): Iterable<TimedEvent>;
}

/** A part of a run that is known to be missing from its record. */
export type Gap = "skipped_lines" | "missing_subagents" | "missing_replies";

export type PastEvent = (
  | AgentEvent
  /** What a person asked. A copy of the conversation, as a fork makes, has the same `key`. */
  | { type: "prompt"; text: string; key: string | undefined }
  /** `cut`: the record does not show what the call did, so it is a step that cannot be judged. */
  | { type: "call"; call: Call; cut?: boolean }
  /** A call for which no hook fires. The guard would not have seen it, so it is counted apart from the steps. */
  | { type: "unhooked"; id: string }
  | { type: "gap"; gap: Gap }
  /** The CLI has exited. */
  | { type: "end" }
) & {
  /** Absent: the time of the record that gave the event. */
  atMs?: number | null;
};

/** The time is null until the transcript has given one. */
export type TimedEvent = PastEvent & { atMs: number | null; inSubagentFile?: boolean };

/** Counted from 1. In a transcript that is one JSON document, a record is a message of its list. */
export type Position = { line: number } | { message: number };

export type SkippedLine = Position & {
  file: string;
  /** `cut` is not a JSON object, and `unknown` is one that Belay cannot place. */
  why: "cut" | "unknown";
};

/** A file that was not replayed, or not to its end. */
export interface SkippedFile {
  file: string;
  /** Completes a sentence that begins with the file's name. */
  why: string;
}

export interface LineListener {
  /** This many more bytes have been read. */
  read(bytes: number): void;
  /** `afterMs` is the time of the last record before it. */
  skipped(line: SkippedLine, afterMs: number | null): void;
  skippedFile(file: SkippedFile): void;
}

/** Translates the records of one file, in order. */
export interface Translator {
  /** Null for a record of an unknown kind. */
  translate(record: JsonObject): PastEvent[] | null;
  /** The events that were still waiting for another record when the file ended. */
  finish?(): PastEvent[];
  /** A date in ISO form. Absent: the record's `timestamp`. */
  timeOf?(record: JsonObject): unknown;
}
