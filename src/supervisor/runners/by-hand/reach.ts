// How a hook reaches the supervisor of its agent when scripts/relay.sh could not.
import { HOOK_PATH } from "../../../agents/agent.ts";
import { waitWhile } from "../../../agents/wait.ts";
import { BelayError } from "../../../core/errors.ts";
import { type JsonObject, objectOf } from "../../../core/json.ts";
import type { Env } from "../../../core/machine.ts";
import { homeOf, prepareHome } from "../../../host/home.ts";
import { detach } from "../../../host/processes/detach.ts";
import { belayCommand, belayFolder } from "../../../host/self.ts";
import { SupervisorAddress } from "../../../host/supervisor-address.ts";
import { askSupervisor, isServed } from "../../service/client.ts";

const TRIES = 6;
const START_MS = 3000;
const POLL_MS = 5;
/** A supervisor lives for hours beside each agent, so it gives back its memory, and loads no optimising compiler. */
const SUPERVISOR_FLAGS = ["--expose-gc", "--max-semi-space-size=2", "--v8-pool-size=1", "--no-opt"];

/** Starts the agent's supervisor if none answers, and gives its reply to the hook. */
export async function passToSupervisor(env: Env, agent: string, pid: number, hook: string): Promise<JsonObject> {
  const home = homeOf(env);
  prepareHome(home);
  const address = new SupervisorAddress(env, agent, pid);
  for (let tries = 0; tries < TRIES; tries++) {
    const known = address.read();
    // Asked first, so that the hook is not shown to another program that has taken over the port.
    if (known && (await isServed(known, { folder: belayFolder() }))) {
      const reply = await askSupervisor(known, HOOK_PATH, hook).catch(() => null);
      // With no reply, the supervisor was killed meanwhile, and the next one gets the hook again.
      if (reply) return objectOf(reply);
    } else {
      // Several hooks may start one each. All but one of those leave at once.
      const [node = "", ...words] = belayCommand("hook", agent, "--supervise", String(pid));
      detach([node, ...SUPERVISOR_FLAGS, ...words], { ...env, BELAY_HOME: home }, () => {});
      const isAbsent = (): boolean => [undefined, known?.token].includes(address.read()?.token);
      await waitWhile(isAbsent, START_MS, POLL_MS);
    }
  }
  throw new BelayError("refused", `Its supervisor did not answer. See ${home}/belay.log, and run \`belay doctor\`.`);
}
