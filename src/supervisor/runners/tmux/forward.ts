import { HOOK_PATH } from "../../../agents/agent.ts";
import type { InstalledHookEvent } from "../../../agents/installed-hooks.ts";
import type { ProcessIdentity } from "../../../core/job.ts";
import { type JsonObject, objectOf } from "../../../core/json.ts";
import type { Env } from "../../../core/machine.ts";
import { AgentRegistry, type Binding } from "../../../host/bindings.ts";
import { askSupervisor, isServed } from "../../service/client.ts";

/** Passes a hook of a bound agent to the job's supervisor. Null if it turns out to be none of the job's. */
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
  // The attempt is over, but not the turn that it began. That stays stopped until it ends, or a person starts another.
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
