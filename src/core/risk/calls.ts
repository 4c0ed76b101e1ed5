import type { Call } from "../events.ts";
import { REPOSITORY } from "../shell/output.ts";
import { Scope } from "../shell/scope.ts";
import { expandHome, pathFrom, UNKNOWN } from "../shell/text.ts";
import { type Access, type Effects, opaque, READS } from "./effects.ts";
import { inspect } from "./inspect.ts";
import type { Place } from "./place.ts";

/** Throws `LimitExceeded`. */
export function effectsOfCall(call: Call, { workspace, home, tempDirs }: Place): Effects {
  const cwd = pathFrom(workspace, call.cwd ?? ".");
  const touch = (access: Access): Effects =>
    call.paths.map((path) => ({ type: "path", access, path: pathFrom(cwd, expandHome(path, home)) }));
  switch (call.kind) {
    case "shell":
      return inspect(
        call.command ?? UNKNOWN,
        Scope.of(cwd, { HOME: home, TMPDIR: tempDirs[0] ?? UNKNOWN, [REPOSITORY]: workspace }),
      );
    case "read":
    case "list":
    case "search":
      return touch(call.kind);
    case "wait":
      return READS;
    case "edit":
    case "write":
      return call.paths.length > 0 ? touch("write") : opaque("writes a file that it does not name");
    case "spawn":
      return [{ type: "delegation" }, ...touch("write")];
    case "other":
      return [...opaque("is a tool that may write"), ...touch("read")];
  }
}
