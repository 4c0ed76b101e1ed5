import { z } from "zod";
import { resultOf } from "../../core/calls.ts";
import { BelayError } from "../../core/errors.ts";
import { CALL_KINDS, type Call } from "../../core/events.ts";
import { parseObject } from "../../core/json.ts";
import { NO_TOKENS } from "../../core/spend.ts";
import { readLines } from "../../host/read-lines.ts";
import type { RecordedEvent, RecordedRun } from "./recording.ts";

/** Traces cut commands here, so one of this length may not be the whole call. */
const COMMAND_CUT_CHARS = 2000;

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

const runSchema = z.object({
  id: label,
  resolved: z.boolean().nullish(),
  seconds: amount,
  workspace: z.string().startsWith("/").nullish().catch(null),
  steps: z.array(stepSchema),
});

export async function* readTrace(file: string): AsyncGenerator<RecordedRun> {
  let isFirst = true;
  for await (const { number, text } of readLines(file)) {
    const value = parseObject(text);
    if (isFirst && !text.includes('"steps"')) throw new BelayError("bad_input", `${file} ${whyNoTrace(file, text)}`);
    isFirst = false;
    const parsed = runSchema.safeParse(value);
    if (!parsed.success) {
      const [issue] = parsed.error.issues;
      const problem = value ? `\`${issue?.path.join(".")}\`: ${issue?.message}` : "not a JSON object";
      throw new BelayError(
        "bad_input",
        `${file}:${number}: ${problem}. A trace is UTF-8, with one run a line; see docs/reference/replay.md.`,
      );
    }
    const { id, resolved, seconds, workspace, steps } = parsed.data;
    // A trace times only the whole run, so its steps are taken to be evenly spread.
    const timeAt = (index: number): number => Math.round(((seconds ?? 0) * 1000 * index) / steps.length);
    yield {
      id,
      source: "trace",
      title: null,
      startedAtMs: null,
      resolved: resolved ?? null,
      workspace: workspace ?? null,
      timed: Boolean(seconds),
      events: steps.flatMap((step, index) => eventsOf(step, String(index), timeAt(index), timeAt(index + 1))),
    };
  }
}

/** For a file that no agent's reader knew either. */
function whyNoTrace(file: string, firstLine: string): string {
  // Gzip's two magic bytes, as UTF-8 decodes them.
  if (firstLine.startsWith("\x1f\ufffd")) return "is gzipped. Unpack it, or if it is a trace, end its name in .gz.";
  if (file.endsWith(".gz")) return "is gzipped and is no trace. If it is a transcript, unpack it first.";
  return "is neither an agent's transcript that Belay can read, nor a trace with `steps` on each line. See docs/reference/replay.md.";
}

function eventsOf(step: z.output<typeof stepSchema>, id: string, startMs: number, endMs: number): RecordedEvent[] {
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
  const tokens = { ...NO_TOKENS, input: Math.max(0, (step.tokens ?? 0) - cacheRead), cacheRead };
  const usage: RecordedEvent = { type: "usage", reply: { id, model: null, tokens, costUsd: null }, ranMs: startMs };
  const result = { ...shown, outputDigest, masked: shown.masked || Boolean(step.output_norm_hash) };
  const cut = step.kind === "shell" && !wholeCommand;
  return [
    ...(step.tokens ? [usage] : []),
    { type: "call", call, cut, ranMs: startMs },
    { type: "result", call, result, ranMs: endMs },
  ];
}
