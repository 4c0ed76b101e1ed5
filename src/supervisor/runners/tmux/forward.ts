import { HOOK_PATH } from "../../../agents/agent.ts";
import type { InstalledHooks } from "../../../agents/installed-hooks.ts";
import type { ProcessIdentity } from "../../../core/job.ts";
import { type JsonObject, objectOf } from "../../../core/json.ts";
import type { AgentRegistry, Binding } from "../../../host/bindings.ts";
import { askSupervisor, isServed } from "../../service/client.ts";

/** Passes the hook of an agent in tmux to the supervisor of its job. Null if the hook does not belong to that job. */
export async function forward(
  registry: AgentRegistry,
  binding: Binding & { agent: ProcessIdentity },
  installedHooks: InstalledHooks,
  payload: JsonObject,
): Promise<JsonObject | null> {
  try {
    // Asked first, so that the hook is not shown to another program that has taken over the port.
    if (await isServed(binding)) {
      const { reply } = objectOf(await askSupervisor(binding, HOOK_PATH, { hook: payload }));
      return reply === undefined ? null : objectOf(reply);
    }
  } catch (error) {
    if (await isServed(binding)) throw error;
  }
  // The attempt has ended, but the agent is still working on its prompt. It is told to stop until it ends its turn, or
  // a person types a new prompt.
  const turn = installedHooks.turnOf(payload);
  if (turn?.type === "ready") return null;
  const hasEnded = turn?.type === "end" && !turn.stillRunning;
  const isPersons = turn?.type === "prompt" && !turn.text.includes(binding.label);
  if (hasEnded || isPersons) {
    registry.unbind(binding.agent);
    return null;
  }
  const reason = `Belay has stopped job ${binding.job}. Do no more work on it.`;
  return installedHooks.reply(payload.hook_event_name, { verdict: "stop", reason });
}
