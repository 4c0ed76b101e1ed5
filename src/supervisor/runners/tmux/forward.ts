import { HOOK_PATH } from "../../../agents/agent.ts";
import type { InstalledHookEvent } from "../../../agents/installed-hooks.ts";
import type { ProcessIdentity } from "../../../core/job.ts";
import { type JsonObject, objectOf } from "../../../core/json.ts";
import type { Env } from "../../../core/machine.ts";
import { AgentRegistry, type Binding } from "../../../host/bindings.ts";
import { askSupervisor, isServed } from "../../service/client.ts";

/** Passes the hook of an agent in tmux to the supervisor of its job. Null if the hook does not belong to that job. */
export async function forward(
  env: Env,
  binding: Binding & { agent: ProcessIdentity },
  hook: InstalledHookEvent,
  payload: JsonObject,
): Promise<JsonObject | null> {
  try {
    const { reply } = objectOf(await askSupervisor(binding, HOOK_PATH, { hook: payload }));
    return reply === undefined ? null : objectOf(reply);
  } catch (error) {
    if (await isServed(binding)) throw error;
  }
  // The attempt has ended, but the agent is still working on its prompt. It is told to stop until it ends its turn, or
  // a person types a new prompt.
  const { event } = hook;
  if (event.type === "ready") return null;
  if (
    (event.type === "turn_end" && !event.stillRunning) ||
    (event.type === "prompt" && !event.text.includes(binding.label))
  ) {
    new AgentRegistry(env).unbind(binding.agent);
    return null;
  }
  return hook.reply({ verdict: "stop", reason: `Belay has stopped job ${binding.job}. Do no more work on it.` });
}
