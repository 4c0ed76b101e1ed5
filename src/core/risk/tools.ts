import type { Call } from "../events.ts";
import { UNKNOWN } from "../shell/text.ts";
import { type Access, type Effects, opaque, READS } from "./effects.ts";

/** Works out the effects of paths and shell text, from the folder that a call runs in. */
export interface Inspector {
  touch(access: Access, paths: readonly string[]): Effects;
  shell(text: string): Effects;
}

export function effectsOfTool(call: Call, { touch, shell }: Inspector): Effects {
  switch (call.kind) {
    case "shell":
      return shell(call.command ?? UNKNOWN);
    case "read":
    case "list":
    case "search":
      return touch(call.kind, call.paths);
    case "wait":
      return READS;
    case "edit":
    case "write":
      return call.paths.length > 0 ? touch("write", call.paths) : opaque("writes a file that it does not name");
    case "spawn":
      return [{ type: "delegation" }, ...touch("write", call.paths)];
    case "other":
      return [...opaque("is a tool that may write"), ...touch("read", call.paths)];
  }
}
