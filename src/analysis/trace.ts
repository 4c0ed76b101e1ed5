import { z } from "zod";
import { resultOf } from "../core/calls.ts";
import { BelayError } from "../core/errors.ts";
import { CALL_KINDS, type Call, type CallResult, type TokenCounts } from "../core/events.ts";
import { parseObject } from "../core/json.ts";
import { NO_TOKENS } from "../core/spend.ts";
import { readLines } from "../host/read-lines.ts";

/** Traces cut commands here, so one of this length may not be the whole call. */
const COMMAND_CUT_CHARS = 2000;

export interface RecordedStep {
  call: Call;
  result: CallResult;
  /** Of the reply that made the call, on its first step. */
  tokens: TokenCounts | null;
  /** Since the start of the run. */
  atMs: number | null;
}

export interface RecordedRun {
  id: string;
  resolved: boolean | null;
  steps: RecordedStep[];
}

const label = z.union([z.string(), z.number()]).transform(String);
const amount = z.number().nonnegative().nullish();

const stepSchema = z.object({
  kind: z.enum(CALL_KINDS),
  command: z.string().nullish(),
  tool: z.string().nullish(),
  path: z.string().nullish(),
  range: z.tuple([z.number(), z.number()]).nullish(),
  subagent: label.nullish(),
  input_hash: label.nullish(),
  ok: z.boolean().nullish(),
  output_hash: label.nullish(),
  output_norm_hash: label.nullish(),
  output_head: z.string().nullish(),
  turn: label.nullish(),
  tokens: amount,
  cached: amount,
});

const runSchema = z.object({ id: label, resolved: z.boolean().nullish(), seconds: amount, steps: z.array(stepSchema) });

export async function* readTrace(file: string): AsyncGenerator<RecordedRun> {
  for await (const { number, text } of readLines(file)) {
    const value = parseObject(text);
    const parsed = runSchema.safeParse(value);
    if (!parsed.success) {
      const [issue] = parsed.error.issues;
      const problem = value ? `\`${issue?.path.join(".")}\`: ${issue?.message}` : "not a JSON object";
      throw new BelayError(
        "bad_input",
        `${file}:${number}: ${problem}. A trace is UTF-8 with one run a line; see docs/replay.md.`,
      );
    }
    const { id, resolved, seconds, steps } = parsed.data;
    // A trace times only the whole run, so its steps are taken to be evenly spread.
    const atMs = (index: number): number | null => (seconds ? (seconds * 1000 * (index + 1)) / steps.length : null);
    yield {
      id,
      resolved: resolved ?? null,
      steps: steps.map((step, index) => ({ ...stepOf(step), atMs: atMs(index) })),
    };
  }
}

function stepOf(step: z.output<typeof stepSchema>): Omit<RecordedStep, "atMs"> {
  const wholeCommand = step.kind === "shell" && step.command && step.command.length < COMMAND_CUT_CHARS;
  const [first = 1, last = -1] = step.range ?? [];
  const call: Call = {
    tool: step.tool ?? step.kind,
    kind: step.kind,
    command: step.command ?? undefined,
    paths: step.path ? [step.path] : [],
    range: step.range ? [Math.max(1, first), last < first ? Number.MAX_SAFE_INTEGER : last] : undefined,
    subagent: step.subagent ? { id: step.subagent, depth: 1 } : undefined,
    input: wholeCommand ? undefined : step.input_hash,
  };
  const shown = resultOf(step.output_head ?? "", { ok: step.ok !== false, turn: step.turn ?? undefined });
  // A malformed reply ran no tool, so its stock message is no evidence of anything.
  const silent = shown.outputDigest === null || step.tool === "format_error";
  const outputDigest = silent ? null : (step.output_norm_hash ?? step.output_hash ?? shown.outputDigest);
  const cacheRead = step.cached ?? 0;
  const tokens = step.tokens ? { ...NO_TOKENS, input: Math.max(0, step.tokens - cacheRead), cacheRead } : null;
  return { call, result: { ...shown, outputDigest, masked: shown.masked || Boolean(step.output_norm_hash) }, tokens };
}
