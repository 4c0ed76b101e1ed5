import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseObject } from "../../core/json.ts";
import { subagentFolder } from "./paths.ts";
import type { Conversation } from "./tools.ts";

/** Looks beside a conversation's main transcript, and only when a call needs it. With no transcript, nothing is its own. */
export function conversationAt(transcript: string | undefined): Conversation {
  return {
    hasSubagent: (address) =>
      transcript !== undefined && subagentAddresses(subagentFolder(transcript)).includes(address),
  };
}

/** Each subagent has a file named for its id, which also holds its name if it was given one. */
function subagentAddresses(folder: string): unknown[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, encoding: "utf8" }).flatMap((file) => {
    const id = /^agent-(.+)\.meta\.json$/.exec(basename(file))?.[1];
    return id === undefined ? [] : [id, parseObject(readFileSync(join(folder, file), "utf8"))?.name];
  });
}
