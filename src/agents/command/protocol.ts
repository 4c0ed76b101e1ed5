import { z } from "zod";
import { resultOf } from "../../core/calls.ts";
import { BelayError } from "../../core/errors.ts";
import { CALL_KINDS, type Call } from "../../core/events.ts";
import type { GuardResponse } from "../../core/guard-response.ts";
import type { Exchange, Observation } from "../exchange.ts";

/** Calls that are never reported finished must not fill the memory. */
const MAX_OPEN_CALLS = 1000;

/** Leaves time for a denial to arrive. */
const PATIENCE_SHARE = 0.8;

const name = z.string().min(1).max(500);
const count = z.int().nonnegative().default(0);

const callFields = {
  id: name.optional(),
  tool: name,
  kind: z.enum(CALL_KINDS),
  command: z.string().optional(),
  paths: z.array(z.string()).max(1000).default([]),
  range: z
    .tuple([z.int().positive(), z.int().positive()])
    .refine(([first, last]) => first <= last, "the first line is after the last")
    .optional(),
  cwd: z.string().optional(),
  input: z.unknown().optional(),
  subagent: z.object({ id: name, depth: z.int().positive().default(1) }).optional(),
};

const call = z.object(callFields).refine((each) => each.kind !== "shell" || each.command !== undefined, {
  path: ["command"],
  message: "a shell call needs its command",
});

/** Unknown fields are ignored, so that an agent written for a later release still runs. */
const event = z.discriminatedUnion("type", [
  z.object({ type: z.literal("start"), conversation: name.optional() }),
  z.object({ type: z.literal("request") }),
  z.object({ type: z.literal("call"), call, timeout_s: z.number().positive().optional() }),
  z.object({
    type: z.literal("result"),
    id: name.optional(),
    call: call.optional(),
    ok: z.boolean(),
    output: z.string().default(""),
    turn: name.optional(),
  }),
  z.object({
    type: z.literal("usage"),
    id: name,
    model: name.optional(),
    input_tokens: z.int().nonnegative(),
    output_tokens: z.int().nonnegative(),
    cache_write_tokens: count,
    cache_write_1h_tokens: count,
    cache_read_tokens: count,
    cost_usd: z.number().nonnegative().optional(),
  }),
  z.object({ type: z.literal("end"), answer: z.string().optional(), error: z.string().optional() }),
]);

type WireEvent = z.infer<typeof event>;

/** Version 1 of the hook protocol, for one attempt. */
export class Protocol {
  readonly #cwd: string;
  /** Keeps reply ids apart for an agent that starts counting again at each launch. */
  readonly #launchId: string;
  readonly #open = new Map<string, Call>();
  end: (WireEvent & { type: "end" }) | null = null;
  /** From a `request` to the next event. */
  awaitsModel = false;

  constructor(cwd: string, launchId: string) {
    this.#cwd = cwd;
    this.#launchId = launchId;
  }

  receive(payload: unknown): Exchange {
    const parsed = event.safeParse(payload);
    if (!parsed.success) {
      const [issue] = parsed.error.issues;
      throw new BelayError(
        "bad_input",
        `Invalid event at \`${issue?.path.join(".")}\`: ${issue?.message}. See docs/reference/protocol.md.`,
      );
    }
    const wire = parsed.data;
    this.awaitsModel = wire.type === "request";
    const reply = (response: GuardResponse): unknown =>
      response.verdict === "allow"
        ? { ...response, stop: false }
        : { verdict: "deny", reason: response.reason, stop: response.verdict === "stop" };
    if (wire.type !== "call") {
      const observations = this.#observe(wire);
      // After `usage` or `end`, the model may never be asked again.
      const goesOn = wire.type !== "usage" && wire.type !== "end";
      const isOfSubagent = observations.some((each) => each.type === "result" && each.call.subagent);
      return { observations, reachesModel: () => goesOn && !isOfSubagent, reply };
    }

    const made = { cwd: this.#cwd, ...wire.call };
    const consequences = (response: GuardResponse): Observation[] => {
      if (response.verdict !== "allow")
        return [{ type: "result", call: made, result: resultOf(response.reason, { ok: false }) }];
      if (made.id !== undefined) this.#open.set(made.id, made);
      if (this.#open.size > MAX_OPEN_CALLS) this.#open.delete(this.#open.keys().next().value ?? "");
      return [];
    };
    const patienceMs = (wire.timeout_s ?? Number.POSITIVE_INFINITY) * 1000 * PATIENCE_SHARE;
    return {
      observations: [],
      asks: { call: made, patienceMs },
      consequences,
      reachesModel: () => !made.subagent,
      reply,
    };
  }

  #observe(wire: Exclude<WireEvent, { type: "call" }>): Observation[] {
    switch (wire.type) {
      case "start":
        return wire.conversation
          ? [{ type: "start" }, { type: "conversation", id: wire.conversation }]
          : [{ type: "start" }];
      case "request":
        return [];
      case "result": {
        const finished = wire.call ? { cwd: this.#cwd, ...wire.call } : this.#open.get(wire.id ?? "");
        if (!finished)
          throw new BelayError(
            "bad_input",
            "A result needs the `id` of an allowed, unfinished call, or the `call` itself.",
          );
        this.#open.delete(finished.id ?? "");
        return [{ type: "result", call: finished, result: resultOf(wire.output, { ok: wire.ok, turn: wire.turn }) }];
      }
      case "usage": {
        const tokens = {
          input: wire.input_tokens,
          cacheWrite: wire.cache_write_tokens,
          cacheRead: wire.cache_read_tokens,
          output: wire.output_tokens,
        };
        const id = `${this.#launchId}:${wire.id}`;
        const [model, costUsd] = [wire.model ?? null, wire.cost_usd ?? null];
        return [{ type: "usage", reply: { id, model, tokens, hourCacheWrite: wire.cache_write_1h_tokens, costUsd } }];
      }
      case "end":
        this.end = wire;
        return [];
    }
  }
}
