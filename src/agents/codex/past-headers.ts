import { basename } from "node:path";
import { isObject, type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";
import { documentHead } from "../history-documents.ts";
import { firstRecord } from "../history-files.ts";
import { depthOf } from "./records.ts";

const STATED_FOLDER = /^\s*<environment_context>.*?(?:<cwd>|Current working directory: )([^<\n]+)/s;

/** What the start of a Codex transcript says about its thread. */
export interface Header {
  file: string;
  id: string;
  /** Its id, unless the record that gives it was lost. */
  thread: string | undefined;
  /** The main thread of its conversation. Older releases do not name it. */
  session: string | undefined;
  /** The thread that started this one as a subagent. */
  parent: string | undefined;
  forkedFrom: string | undefined;
  startedAt: string | undefined;
  cwd: string | undefined;
  depth: number;
  /**
   * `bare`: the model's items alone, with no `payload` around them and no times.
   * `legacy`: items and events, but no record of the commands that a script runs.
   * `paginated`: a record of each command too.
   */
  format: "bare" | "legacy" | "paginated";
}

/** Null for a file that Codex did not write. */
export function headerOf(file: string): Header | null {
  const { session, items } = documentHead(file) ?? {};
  if (isObject(session) && Array.isArray(items)) return { ...headerFrom(file, session), format: "bare" };
  const first = firstRecord(file, (record) => isOpening(record) || isBareHeader(record));
  if (!first) return null;
  if (isOpening(first)) return headerFrom(file, objectOf(first.payload));
  // An id and a time say little, so a record of Codex's own must follow.
  if (!("instructions" in first) && !firstRecord(file, isBareItem)) return null;
  const context = firstRecord(file, (record) => folderIn(record) !== undefined);
  return { ...headerFrom(file, first), cwd: stringOf(first.cwd) ?? folderIn(context ?? {}), format: "bare" };
}

export function isBareHeader(record: JsonObject): boolean {
  const { id, timestamp, type, steps } = record;
  return typeof id === "string" && typeof timestamp === "string" && type === undefined && steps === undefined;
}

function isBareItem({ record_type: recordType, type }: JsonObject): boolean {
  return recordType === "state" || type === "message" || type === "function_call";
}

function isOpening({ type, payload }: JsonObject): boolean {
  return isObject(payload) && (type === "session_meta" || type === "turn_context");
}

/** A bare transcript names its folder only in what the model was told. */
function folderIn(record: JsonObject): string | undefined {
  const text = stringOf(objectsOf(record.content)[0]?.text) ?? "";
  return STATED_FOLDER.exec(text)?.[1]?.trim();
}

function headerFrom(file: string, fields: JsonObject): Header {
  const thread = stringOf(fields.id);
  const id = thread ?? basename(file, ".jsonl");
  const session = stringOf(fields.session_id);
  const spawn = objectOf(objectOf(objectOf(fields.source).subagent).thread_spawn);
  const namedParent = stringOf(fields.parent_thread_id) ?? stringOf(spawn.parent_thread_id);
  return {
    file,
    id,
    thread,
    session,
    parent: namedParent ?? (session === id || thread === undefined ? undefined : session),
    forkedFrom: stringOf(fields.forked_from_id),
    startedAt: stringOf(fields.timestamp),
    cwd: stringOf(fields.cwd),
    depth: depthOf(fields) ?? 1,
    format: fields.history_mode === "paginated" ? "paginated" : "legacy",
  };
}
