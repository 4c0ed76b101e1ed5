import { BelayError } from "../core/errors.ts";
import type { Lane } from "../core/policy.ts";
import type { Agent } from "./agent.ts";
import { claude } from "./claude/index.ts";
import { codex } from "./codex/index.ts";
import { command } from "./command/index.ts";
import { copilot } from "./copilot/index.ts";
import { gemini } from "./gemini/index.ts";
import { opencode } from "./opencode/index.ts";

export const AGENTS: Readonly<Record<string, Agent>> = { claude, codex, gemini, opencode, copilot, command };

export function agentOf(lane: Lane): Agent {
  const agent = AGENTS[lane.agent];
  if (agent) return agent;
  throw new BelayError("bad_config", `This release has no agent \`${lane.agent}\`. Upgrade belay-agents.`);
}
