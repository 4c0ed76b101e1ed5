import { z } from "zod";
import { BelayError } from "../../core/errors.ts";
import type { Job, JobFailure } from "../../core/job.ts";
import type { JsonObject } from "../../core/json.ts";
import { refuseTooDeep } from "../../core/json-depth.ts";
import { OPEN_ACTIONS, STRATEGY_NAMES, type Strategy } from "../../core/recovery.ts";
import { oneLine } from "../../core/text.ts";
import type { Runtime } from "../runtime.ts";
import { type ScriptAnswer, serveScript } from "./script.ts";

const positive = z.number().positive();

const requestSchema = z.union([
  z.object({ verb: z.literal("list") }),
  z.object({
    verb: z.enum(["check", "record-success", "record-error"]),
    context: z.string().min(1),
    message: z.string().optional(),
    source: z.string().optional(),
    details: z.string().optional(),
    countOnly: z.boolean().optional(),
    chosen: z
      .object({
        threshold: z.int().positive(),
        windowMs: positive,
        cooldownMs: positive,
        maxCooldownMs: positive,
        strategy: z.enum(STRATEGY_NAMES),
        onOpen: z.enum(OPEN_ACTIONS),
      })
      .partial(),
  }),
]);

const COUNT_ONLY: Strategy = { onError: () => "retry", onOpen: () => "retry" };

/**
 * Answers `belay breaker` for the scripts of one attempt. If a script escalates and reports no success afterwards, the
 * attempt fails when it ends.
 */
export class JobScripts {
  readonly #rt: Runtime;
  readonly #job: Job;
  readonly #escalated = new Map<string, JobFailure>();

  constructor(rt: Runtime, job: Job) {
    this.#rt = rt;
    this.#job = job;
  }

  async serve(body: JsonObject): Promise<ScriptAnswer> {
    refuseTooDeep(body, "The request");
    const { data: request } = requestSchema.safeParse(body);
    if (!request) throw new BelayError("bad_input", "This is no breaker request. Use `belay breaker`.");
    const { project, policy } = this.#job;
    const answer = await serveScript(
      this.#rt,
      { project, root: null, defaults: async () => policy },
      "countOnly" in request && request.countOnly ? { ...request, strategy: COUNT_ONLY } : request,
    );
    if (request.verb === "record-success") this.#escalated.delete(request.context);
    if ("action" in answer && (answer.action === "escalate" || answer.action === "rollback")) {
      const summary = `A script escalated its breaker \`${oneLine(this.#rt.secrets.redact(answer.context), 100)}\`.`;
      const failure = { of: "script", class: answer.failure_class, retryAfterS: null, fromTool: true } as const;
      this.#escalated.set(answer.context, { ...failure, summary, output: answer.last_error ?? "" });
    }
    return answer;
  }

  failures(): JobFailure[] {
    return [...this.#escalated.values()];
  }
}
