import { z } from "zod";
import { checkEffect } from "../../core/effect.ts";
import { BelayError } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { refuseTooDeep } from "../../core/json-depth.ts";
import type { AttemptContext } from "../guard/context.ts";
import { effectsOfJob } from "./in-job.ts";

const text = z.string().min(1);

const action = z.union([
  z.strictObject({ id: text, name: text, grade: z.enum(["R0", "R1", "R2"]), payload: z.unknown() }),
  z.strictObject({
    id: text,
    name: text,
    grade: z.enum(["R0", "R1", "R2"]),
    cwd: text,
    payload: z.object({ argv: z.array(z.string()).min(1), stdin: z.string().optional() }),
  }),
]);

const request = z.union([
  z.object({
    claim: z.object({
      action,
      token: text,
      process: z.object({ host: text, pid: z.int(), started: z.string() }),
      timeoutMs: z.number().positive(),
      waits: z.boolean(),
      told: z.boolean().optional(),
      abandoned: text.optional(),
    }),
  }),
  z.object({
    settle: z.object({
      id: text,
      token: text,
      via: z.enum(["holder", "reconcile"]),
      outcome: z.union([
        z.object({ type: z.literal("done"), result: z.unknown() }),
        z.object({ type: z.literal("not_done") }),
        z.object({ type: z.literal("unknown"), why: z.string() }),
      ]),
    }),
  }),
]);

/**
 * Serves effects to the processes of one attempt. They may report how their own runs went, but may not resolve an
 * effect whose outcome is unknown.
 */
export function effectsRoute(context: AttemptContext): (body: JsonObject) => Promise<unknown> {
  const port = effectsOfJob(context);
  const claimedTokens = new Set<string>();
  const unknownTokens = new Set<string>();
  return async (body) => {
    const { data } = request.safeParse(body);
    if (!data) throw new BelayError("bad_input", "This is no request about an effect. Use `belay effects run`.");
    if ("claim" in data) {
      refuseTooDeep(data.claim.action.payload, "The payload");
      checkEffect(data.claim.action);
      const move = await port.claim(data.claim);
      if (move.type === "run") claimedTokens.add(data.claim.token);
      return move;
    }
    const { id, token, via, outcome } = data.settle;
    if (via !== "holder" || !claimedTokens.has(token))
      throw new BelayError(
        "effect_unknown",
        `Whether the effect ${id} happened is unknown, and no job may settle that. A person can: belay effects list`,
      );
    if (outcome.type === "done") refuseTooDeep(outcome.result, "The result");
    // After reporting `unknown`, a process may still report a late success, but not that nothing happened.
    if (outcome.type === "not_done" && unknownTokens.has(token)) return null;
    if (outcome.type === "unknown") unknownTokens.add(token);
    return port.settle(data.settle);
  };
}
