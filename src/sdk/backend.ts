import type { Config } from "../config/load.ts";
import { locateProject, type Project } from "../config/project.ts";
import { BelayError } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import type { ClassPolicies } from "../core/recovery.ts";
import { localTimeZone, systemClock } from "../host/clock.ts";
import type { Endpoint } from "../host/loopback.ts";
import { systemLauncher } from "../host/processes/launcher.ts";
import { systemTable } from "../host/processes/table.ts";
import type { RecordedError } from "../supervisor/breakers/record-error.ts";
import { BREAKER_PATH, type ScriptAnswer, type ScriptRequest, serveScript } from "../supervisor/breakers/script.ts";
import { configOf } from "../supervisor/config.ts";
import type { EffectPort } from "../supervisor/effects/port.ts";
import { standaloneEffects } from "../supervisor/effects/standalone.ts";
import type { LoopAttempt } from "../supervisor/runners/library.ts";
import { openRuntime, type Runtime, randomHex } from "../supervisor/runtime.ts";
import { withProjectSecrets } from "../supervisor/secrets.ts";
import { askSupervisor, remoteEffects, remoteJobService } from "../supervisor/service/client.ts";
import { enclosingJob } from "../supervisor/service/enclosing-job.ts";
import { type JobService, openJobService } from "../supervisor/service/job-service.ts";

/** What the library works on: the store, or inside a job that job's supervisor. */
export interface Backend {
  host: Pick<Runtime, "clock" | "launcher" | "randomHex" | "timeZone">;
  service: JobService;
  effects: EffectPort;
  classes: ClassPolicies;
  breaker(request: ScriptRequest): Promise<ScriptAnswer>;
  /** Throws inside a job that Belay launched, which never opens the store. */
  local(what: string): { rt: Runtime; project: Project; config: Config };
  close(): Promise<void>;
}

export async function openBackend(cwd: string, env: Env): Promise<Backend> {
  const job = await enclosingJob(env);
  if (job) return remoteBackend(job, env);
  const project = await locateProject(cwd);
  const config = configOf(project.root, env);
  const rt = await withProjectSecrets(await openRuntime(env), project.root, config.notify);
  const { name, root } = project;
  return {
    host: rt,
    service: openJobService(rt, { project: name, config: async () => configOf(root, rt.env), trouble }),
    effects: standaloneEffects(rt, name, config),
    classes: config.classes,
    breaker: (request) => serveScript(rt, { project: name, root, defaults: async () => config }, request),
    local: () => ({ rt, project, config }),
    close: () => rt.store.close(),
  };
}

/** The backend for code inside a supervised loop. Its effects and the jobs that it submits belong to the loop's job. */
export function backendOfLoop(outer: Backend, { context, effects }: LoopAttempt): Backend {
  const { rt, job, attempt } = context;
  const { config } = outer.local("");
  const parent = { job, attempt: attempt.number };
  return {
    ...outer,
    effects,
    service: openJobService(rt, { project: job.project, parent, config: async () => config, trouble }),
    local: refuse,
  };
}

function remoteBackend(job: Endpoint, env: Env): Backend {
  return {
    host: { clock: systemClock, launcher: systemLauncher(systemTable, env), randomHex, timeZone: localTimeZone },
    service: remoteJobService(job),
    effects: remoteEffects(job),
    classes: {},
    async breaker(request) {
      const send = (body: object): Promise<ScriptAnswer> =>
        askSupervisor(job, BREAKER_PATH, body) as Promise<ScriptAnswer>;
      if (request.verb !== "record-error" || !request.strategy) return send(request);
      // A strategy is code, and cannot be sent. The supervisor only counts, and what follows is decided here.
      const counted = (await send({ ...request, countOnly: true })) as RecordedError;
      const failure = { class: counted.failure_class, retryAfterS: counted.retry_after_s, fromTool: true };
      const context = { failure, errors: counted.error_count, onOpen: "escalate" } as const;
      return { ...counted, action: request.strategy[counted.state === "closed" ? "onError" : "onOpen"](context) };
    },
    local: refuse,
    close: async () => {},
  };
}

function refuse(what: string): never {
  throw new BelayError("refused", `\`${what}\` is not available inside a job. Call it outside.`);
}

function trouble(text: string): void {
  process.emitWarning(text, "BelayWarning");
}
