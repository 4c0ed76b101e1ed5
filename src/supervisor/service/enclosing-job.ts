import { BelayError } from "../../core/errors.ts";
import type { Env } from "../../core/machine.ts";
import { AgentRegistry } from "../../host/bindings.ts";
import type { Endpoint } from "../../host/loopback.ts";

/** The address of the supervisor of the job that this process runs inside. Null outside any job. */
export async function enclosingJob(env: Env = process.env): Promise<Endpoint | null> {
  const { BELAY_URL: url, BELAY_TOKEN: token } = env;
  if (url && token) return { url, token };
  const registry = new AgentRegistry(env);
  const own = registry.ownBinding();
  const afar = registry.bindingFromAfar();
  const binding = own ?? afar;
  if (binding && (await (await import("./client.ts")).isServed(binding))) return binding;
  if (!afar) return null;
  throw new BelayError(
    "refused",
    `The agent's own sandbox keeps this command from reaching job ${afar.job}. Run it with network access, or outside that sandbox.`,
  );
}
