import { statSync } from "node:fs";
import { messageOf } from "../../core/errors.ts";
import type { AgentEvent } from "../../core/events.ts";
import { countOf, type JsonObject, objectOf, stringOf } from "../../core/json.ts";
import { FileTail } from "../tail.ts";
import { depthOf, exitOf, recordOf, USAGE_RECORD, usageOf } from "./records.ts";

// What a hook that keeps no state can learn from the transcript that its payload names.

/** How far back to look for a command's record, which holds its output and is usually the last. */
const WINDOWS_BYTES = [64 * 1024, 8 * 1024 * 1024];

export function findExitCode(payload: JsonObject): number | undefined {
  const id = stringOf(payload.tool_use_id);
  if (payload.tool_name !== "Bash" || id === undefined) return undefined;
  return inTranscript(payload, (file) => {
    const { size } = statSync(file);
    for (const bytes of WINDOWS_BYTES) {
      for (const line of new FileTail(file, Math.max(0, size - bytes)).lines()) {
        if (!line.includes(id)) continue;
        const exit = exitOf(recordOf(line).payload);
        if (exit?.id === id) return exit.code;
      }
    }
    return undefined;
  });
}

export function findDepth(payload: JsonObject): number {
  if (payload.agent_id === undefined) return 1;
  const depth = inTranscript(payload, (file) => {
    const [first = ""] = new FileTail(file).lines();
    return depthOf(recordOf(first).payload);
  });
  return depth ?? 1;
}

/** The cursor has an offset for each transcript seen so far. What a new one holds from earlier turns is not charged. */
export function usageSince(payload: JsonObject, cursor: unknown): { events: AgentEvent[]; cursor: unknown } {
  const offsets = { ...objectOf(cursor) };
  const own = stringOf(payload.agent_transcript_path ?? payload.transcript_path);
  if (own === undefined) return { events: [{ type: "usage_unreadable", reason: "Codex keeps no transcript" }], cursor };
  const events: AgentEvent[] = [];
  try {
    for (const file of new Set([...Object.keys(offsets), own])) {
      const offset = countOf(offsets[file]);
      const tail = new FileTail(file, offset);
      for (const line of tail.lines()) {
        const record = line.includes(USAGE_RECORD) ? recordOf(line) : null;
        if (record?.type === USAGE_RECORD && (offset !== undefined || record.payload.turn_id === payload.turn_id))
          events.push(usageOf(record.payload));
      }
      offsets[file] = tail.consumed;
    }
  } catch (error) {
    events.push({ type: "usage_unreadable", reason: messageOf(error) });
  }
  return { events, cursor: offsets };
}

function inTranscript(payload: JsonObject, find: (file: string) => number | undefined): number | undefined {
  const file = stringOf(payload.transcript_path);
  try {
    return file === undefined ? undefined : find(file);
  } catch {
    // The call is judged all the same, and `usageSince` reports a transcript that cannot be read.
    return undefined;
  }
}
