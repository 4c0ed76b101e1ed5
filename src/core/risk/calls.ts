import { type Call, MCP_PREFIX } from "../events.ts";
import { REPOSITORY } from "../shell/output.ts";
import { Scope } from "../shell/scope.ts";
import { expandHome, pathFrom, UNKNOWN } from "../shell/text.ts";
import { type Impacts, type Inspector, opaque, READS } from "./impacts.ts";
import { inspect } from "./inspect.ts";
import { impactsOfMcpTool } from "./mcp.ts";
import type { PathPolicy } from "./path-policy.ts";

/** Throws `LimitExceeded`. */
export function impactsOfCall(call: Call, pathPolicy: PathPolicy): Impacts {
  const scope = scopeOfCall(call, pathPolicy);
  return impactsOfTool(call, {
    touch: (access, paths) =>
      paths.map((path) => ({ type: "path", access, path: pathFrom(scope.cwd, expandHome(path, pathPolicy.home)) })),
    shell: (text) => inspect(text, scope, pathPolicy),
  });
}

export function scopeOfCall({ cwd = "." }: Call, { workspace, home, tempDirs }: PathPolicy): Scope {
  // Whichever shell `$SHELL` names, the text that it is given is read the same way.
  const shells = { SHELL: "/bin/sh", BASH: "/bin/bash" };
  const variables = { HOME: home, TMPDIR: tempDirs[0] ?? UNKNOWN, [REPOSITORY]: workspace, ...shells };
  return Scope.of(pathFrom(workspace, cwd), variables);
}

const LEAVES_WORKSPACE = {
  does: "moves the work to a worktree, where this job's checks and snapshots would not see it",
  advice: "Do the work in this folder, without a worktree or `isolation`.",
};

function impactsOfTool(call: Call, inspector: Inspector): Impacts {
  const refusal = call.leavesWorkspace ? LEAVES_WORKSPACE : call.refusal;
  const refused: Impacts = refusal ? [{ type: "refusal", ...refusal }] : [];
  const hazards: Impacts = call.hazard ? [{ type: "hazard", stake: "other", ...call.hazard }] : [];
  return [...hazards, ...impactsOfKind(call, inspector), ...refused];
}

function impactsOfKind(call: Call, inspector: Inspector): Impacts {
  const { touch, shell } = inspector;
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
      if (call.tool.startsWith(MCP_PREFIX)) return impactsOfMcpTool(call, inspector);
      return [...opaque("is a tool that may write"), ...touch("read", call.paths)];
  }
}
