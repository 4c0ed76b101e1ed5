import { z } from "zod";
import { BelayError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { refuseTooDeep } from "../../core/json-depth.ts";
import { below } from "../../core/paths.ts";
import { ON_ASK } from "../../core/policy.ts";
import { isWork } from "../../core/run-mode.ts";
import { SANDBOX_MODES } from "../../core/sandbox/settings.ts";
import { realPath } from "../../host/real-path.ts";
import { configAtRef, configOf } from "../config.ts";
import type { BegunAttempt } from "../jobs/begin.ts";
import type { Watcher } from "../jobs/watcher.ts";
import type { Runtime } from "../runtime.ts";
import { openJobService } from "./job-service.ts";

const text = z.string().min(1);
const amount = z.number().positive().optional();

const jobRequest = z.object({
  target: z.union([z.object({ lane: text.nullable() }), z.object({ program: z.array(z.string()).min(1), cwd: text })]),
  limits: z.object({ tokens: amount, time: amount, cost: amount }),
  idleMs: amount,
  model: text.optional(),
  role: text.optional(),
  sandbox: z.enum(SANDBOX_MODES).optional(),
  onAsk: z.enum(ON_ASK).optional(),
  checks: z.array(text).optional(),
  allowCheckChanges: z.boolean().optional(),
  protect: z.array(text).optional(),
  review: text.optional(),
  needs: z.array(text).optional(),
  noFallback: z.boolean().optional(),
  evidence: z
    .object({ artifacts: z.array(text).max(100).optional(), verify: text.optional(), expect: text.optional() })
    .optional(),
  prompt: text,
  title: z.string().optional(),
  key: text.optional(),
  after: z.array(text).optional(),
  base: text.optional(),
  worktree: z.boolean().optional(),
  session: text.optional(),
});

const request = z.union([
  z.object({ verb: z.literal("submit"), argument: jobRequest }),
  z.object({ verb: z.enum(["show", "peek", "collect", "diff", "cancel", "keys"]), argument: z.string() }),
  // It has no `extra`, since a job cannot add to a budget.
  z.object({ verb: z.literal("tell"), argument: z.object({ name: z.string(), text: z.string() }) }),
  z.object({ verb: z.literal("branches"), argument: z.object({ into: text.optional() }) }),
  z.object({
    verb: z.literal("land"),
    argument: z.object({
      names: z.array(text).nullable(),
      into: text.optional(),
      squash: z.boolean(),
      resolve: z.boolean(),
    }),
  }),
  z.object({ verb: z.literal("list"), argument: z.object({ limit: z.int().positive() }) }),
  z.object({ verb: z.literal("log"), argument: z.object({ name: z.string(), seq: z.int().nonnegative() }) }),
]);

/** Serves the `JobService` to the processes of one attempt. */
export async function serveJobService(
  rt: Runtime,
  { job, attempt }: BegunAttempt,
  watcher: Watcher,
  body: JsonObject,
  signal: AbortSignal | undefined,
): Promise<unknown> {
  refuseTooDeep(body, "The request");
  const { data } = request.safeParse(body);
  if (!data) throw new BelayError("bad_input", "This is no request about jobs. Use the `belay` command.");
  const { root, ref } = job.policy.source;
  const service = openJobService(rt, {
    project: job.project,
    parent: { job, attempt: attempt.number },
    config: async () => (ref === null ? configOf(root, rt.env) : configAtRef(root, ref, rt.env)),
    signal,
    trouble: (problem) => watcher.trouble(problem),
  });
  if (!isWork(attempt) && ["submit", "tell", "land"].includes(data.verb))
    throw new BelayError(
      "refused",
      "A consulted peer or a reviewer cannot delegate. Say what you found in your answer.",
    );
  switch (data.verb) {
    case "submit": {
      const { target } = data.argument;
      const inside =
        "cwd" in target && below(job.workspace, realPath(target.cwd)) === null
          ? { ...target, cwd: job.workspace }
          : target;
      return service.submit({ ...data.argument, target: inside });
    }
    case "tell":
      return service.tell(data.argument);
    case "branches":
      return service.branches(data.argument);
    case "land":
      return service.land(data.argument);
    case "list":
      return service.list(data.argument);
    case "log":
      return service.log(data.argument);
    default:
      return service[data.verb](data.argument);
  }
}
