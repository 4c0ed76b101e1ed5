// Some CLIs also run the hooks that are installed for another agent. Such a hook starts no task and judges no call.
import { AGENTS } from "../../../agents/index.ts";
import type { JsonObject } from "../../../core/json.ts";
import type { Env } from "../../../core/machine.ts";
import { SupervisorAddress } from "../../../host/supervisor-address.ts";
import { isGate } from "./agent.ts";

/** The name of the other agent that has sent this payload to the hook of `owner`, if another has. */
export function borrowerOf(owner: string, payload: JsonObject, env: Env): string | undefined {
  return Object.keys(AGENTS).find((name) => AGENTS[name]?.sentToHookOf?.(owner, payload, env));
}

/** Leaves a call to the agent's own hooks, and denies it if there are none. `pid` is the agent's process. */
export async function replyToBorrower(name: string, pid: number, payload: JsonObject, env: Env): Promise<JsonObject> {
  const installedHooks = await AGENTS[name]?.installedHooks?.();
  const event = payload.hook_event_name;
  if (!installedHooks || !isGate(installedHooks, event)) return {};
  // Its own hooks start a supervisor with the first prompt. Its settings would not tell whether this process loaded them.
  const isGuarded = new SupervisorAddress(env, name, pid).read() !== null;
  const reason = `Belay guards this folder, but has no hooks in ${name}, so this call is denied. Stop, and ask the person to run \`belay hooks install --agent ${name}\` and restart you.`;
  return installedHooks.reply(event, isGuarded ? { verdict: "pass" } : { verdict: "deny", reason });
}
