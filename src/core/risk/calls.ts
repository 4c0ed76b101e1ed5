import type { Call } from "../events.ts";
import { REPOSITORY } from "../shell/output.ts";
import { Scope } from "../shell/scope.ts";
import { expandHome, pathFrom, UNKNOWN } from "../shell/text.ts";
import type { Effects } from "./effects.ts";
import { inspect } from "./inspect.ts";
import type { Place } from "./place.ts";
import { effectsOfTool } from "./tools.ts";

/** Throws `LimitExceeded`. */
export function effectsOfCall(call: Call, place: Place): Effects {
  const { workspace, home, tempDirs } = place;
  const cwd = pathFrom(workspace, call.cwd ?? ".");
  // Whichever shell `$SHELL` names, the text that it is given is read the same way.
  const shells = { SHELL: "/bin/sh", BASH: "/bin/bash" };
  const variables = { HOME: home, TMPDIR: tempDirs[0] ?? UNKNOWN, [REPOSITORY]: workspace, ...shells };
  return effectsOfTool(call, {
    touch: (access, paths) =>
      paths.map((path) => ({ type: "path", access, path: pathFrom(cwd, expandHome(path, home)) })),
    shell: (text) => inspect(text, Scope.of(cwd, variables), place),
  });
}
