import { type Call, MCP_PREFIX } from "../events.ts";
import { UNKNOWN } from "../shell/text.ts";
import { type Effects, type Inspector, opaque, READS } from "./effects.ts";
import { effectsOfMcpTool } from "./mcp.ts";

const LEAVES_WORKSPACE = {
  does: "moves the work to a worktree, where this job's checks and snapshots would not see it",
  advice: "Do the work in this folder, without a worktree or `isolation`.",
};

export function effectsOfTool(call: Call, inspector: Inspector): Effects {
  const refusal = call.leavesWorkspace ? LEAVES_WORKSPACE : call.refusal;
  const refused: Effects = refusal ? [{ type: "refusal", ...refusal }] : [];
  const hazards: Effects = call.hazard ? [{ type: "hazard", stake: "other", ...call.hazard }] : [];
  return [...hazards, ...effectsOfKind(call, inspector), ...refused];
}

function effectsOfKind(call: Call, inspector: Inspector): Effects {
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
      if (call.tool.startsWith(MCP_PREFIX)) return effectsOfMcpTool(call, inspector);
      return [...opaque("is a tool that may write"), ...touch("read", call.paths)];
  }
}
