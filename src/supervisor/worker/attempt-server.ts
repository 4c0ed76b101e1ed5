import { HOOK_PATH } from "../../agents/agent.ts";
import { BelayError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Endpoint, LoopbackRoute } from "../../host/loopback.ts";
import type { JobScripts } from "../breakers/in-job.ts";
import { BREAKER_PATH } from "../breakers/script.ts";
import { EFFECTS_PATH } from "../effects/port.ts";
import type { AttemptContext } from "../guard/context.ts";
import type { BegunAttempt } from "../jobs/begin.ts";
import type { Watcher } from "../jobs/watcher.ts";
import type { Runner } from "../runners/runner.ts";
import type { Runtime } from "../runtime.ts";
import { JOB_SERVICE_PATH, PING_PATH } from "../service/client.ts";

interface AttemptServer {
  endpoint: Endpoint;
  /** Hooks and effects are refused until the workspace is ready and this has been called. */
  attach(context: AttemptContext, runner: Runner): void;
  close(): void;
}

/** Serves one attempt's processes on loopback: the agent's hooks, and the `belay` commands that run inside the job. */
export async function serveAttempt(
  rt: Runtime,
  begun: BegunAttempt,
  watcher: Watcher,
  scripts: JobScripts,
): Promise<AttemptServer> {
  let attached: { context: AttemptContext; runner: Runner } | undefined;
  let effects: Promise<LoopbackRoute> | undefined;

  function requireAttached(): NonNullable<typeof attached> {
    if (attached) return attached;
    throw new BelayError("refused", "No agent is running.");
  }

  // Few jobs use effects or children, so the code for those is loaded at the first request.
  async function serveEffects(body: JsonObject): Promise<unknown> {
    const { context } = requireAttached();
    effects ??= import("../effects/route.ts").then(({ effectsRoute }) => effectsRoute(context));
    return (await effects)(body);
  }

  async function serveJobs(body: JsonObject): Promise<unknown> {
    const { serveJobService } = await import("../service/route.ts");
    return serveJobService(rt, begun, watcher, body, attached?.context.writer.closed);
  }

  const { close, ...endpoint } = await rt.serve({
    [HOOK_PATH]: async (payload) => requireAttached().runner.answerHook(payload),
    [PING_PATH]: async () => ({}),
    [JOB_SERVICE_PATH]: serveJobs,
    [EFFECTS_PATH]: serveEffects,
    [BREAKER_PATH]: (body) => scripts.serve(body),
  });
  return {
    endpoint,
    close,
    attach(context, runner) {
      attached = { context, runner };
    },
  };
}
