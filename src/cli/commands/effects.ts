import { fstatSync } from "node:fs";
import { basename } from "node:path";
import type { Project } from "../../config/project.ts";
import type { ApprovalRecord } from "../../core/approval-record.ts";
import { type ProgramPayload, type ProgramResult, programResult } from "../../core/effect.ts";
import { BelayError, messageOf } from "../../core/errors.ts";
import type { Stream } from "../../core/machine.ts";
import type { Grade } from "../../core/risk/impacts.ts";
import { formatDuration, oneLine } from "../../core/text.ts";
import { systemClock } from "../../host/clock.ts";
import { runCapturing } from "../../host/processes/capture.ts";
import { systemLauncher } from "../../host/processes/launcher.ts";
import { systemTable } from "../../host/processes/table.ts";
import { decide } from "../../supervisor/approvals/decide.ts";
import { resolveApproval } from "../../supervisor/approvals/list.ts";
import { configOf } from "../../supervisor/config.ts";
import { type EffectRecord, listEffects } from "../../supervisor/effects/list.ts";
import { type EffectRun, NotDone, performEffect } from "../../supervisor/effects/perform.ts";
import { resolveEffect } from "../../supervisor/effects/resolve.ts";
import { standaloneEffects } from "../../supervisor/effects/standalone.ts";
import { type Runtime, randomHex } from "../../supervisor/runtime.ts";
import { withProjectSecrets } from "../../supervisor/secrets.ts";
import { remoteEffects } from "../../supervisor/service/client.ts";
import { enclosingJob } from "../../supervisor/service/enclosing-job.ts";
import { hasTerminal } from "../ask.ts";
import { inProject } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { readText } from "../prompt.ts";
import { askForDecision } from "../terminal-approver.ts";
import { out, print, printJson, safe, say, table } from "../view/terminal.ts";

interface RunOptions extends JsonOption {
  id: string;
  grade: Grade;
  stdin?: boolean;
  wait?: boolean;
  timeout: number;
}

export async function run(argv: readonly string[] | null, options: RunOptions): Promise<void> {
  if (!argv?.[0])
    throw new BelayError("bad_usage", "Name a program after `--`, as in: belay effects run --id ID -- ./send.sh");
  const payload: ProgramPayload = {
    argv,
    ...(options.stdin && { stdin: await readText("-", "the program's input", "whole") }),
  };
  const action = { id: options.id, name: basename(argv[0]), payload, cwd: process.cwd(), grade: options.grade };
  const cancel = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.on(name, () => cancel.abort(new BelayError("refused", `It was stopped by ${name}.`)));
  const performance = { action, timeoutMs: options.timeout, signal: cancel.signal, run: runner(options) };

  const job = await enclosingJob();
  const host = { clock: systemClock, launcher: systemLauncher(systemTable, process.env), randomHex };
  const { result, replayed } = job
    ? await performEffect(host, remoteEffects(job), { ...performance, waits: true })
    : await inProject((rt, project) =>
        performAlone(rt, project, { ...performance, waits: options.wait === true || hasTerminal() }),
      );
  const { exit_code, encoding, stdout, stderr, truncated } = result as ProgramResult;
  process.exitCode = exit_code;
  if (options.json) return printJson({ id: action.id, replayed, ...(result as ProgramResult) });
  if (!replayed) return;
  process.stdout.write(Buffer.from(stdout, encoding));
  process.stderr.write(Buffer.from(stderr, encoding));
  if (truncated) say("belay: Only the first megabyte of the output was kept.");
}

/** At a terminal, the person there is asked. Anybody with a credential may be quicker. */
async function performAlone(
  rt: Runtime,
  { name, root }: Project,
  performance: EffectRun,
): ReturnType<typeof performEffect> {
  const config = configOf(root, rt.env);
  const port = standaloneEffects(await withProjectSecrets(rt, root, config.notify), name, config);
  const over = new AbortController();
  async function ask(request: ApprovalRecord): Promise<void> {
    const decision = await askForDecision(request, over.signal);
    if (decision) await decide(rt, await resolveApproval(rt, name, request.id), { terminal: true }, decision);
  }
  function onRequest(request: ApprovalRecord): void {
    if (hasTerminal()) ask(request).catch((error) => say(`belay: ${messageOf(error)}`));
    else if (performance.waits)
      say(`The effect ${performance.action.id} waits for a person: belay approve ${request.id}`);
  }
  const run: EffectRun["run"] = (stored, signal) => {
    over.abort();
    return performance.run(stored, signal);
  };
  return performEffect(rt, port, { ...performance, onRequest, run }).finally(() => over.abort());
}

function runner({ id, json, stdin: wantsInput }: RunOptions): EffectRun["run"] {
  return async ({ payload, cwd = "", outside = [] }, signal) => {
    const { argv, stdin = "" } = payload as ProgramPayload;
    if (!wantsInput && fstatSync(0).isFIFO())
      say("belay: The program gets no input. To give it what is piped in, add --stdin.");
    const env = { ...process.env, BELAY_CREDENTIAL: undefined, BELAY_ACTION_ID: id, PWD: cwd };
    const show = (stream: Stream, bytes: Buffer): unknown => json || process[stream].write(bytes);
    const { exit, stdout, stderr, truncated } = await runCapturing([...outside, ...argv], {
      cwd,
      env,
      stdin,
      signal,
      show,
    }).catch((cause: unknown) => {
      throw new NotDone("", {
        cause: new BelayError(
          "launch_failed",
          `Cannot start \`${argv[0]}\` in ${cwd} (${messageOf(cause)}). Mend that, and run this again.`,
        ),
      });
    });
    // A program that was told to stop may say anything as it goes.
    if (exit.code === null || (signal.aborted && exit.code !== 0))
      throw new Error(`it was ended by ${exit.signal ?? "Belay"}`);
    return programResult(exit.code, stdout, stderr, truncated);
  };
}

export function list({
  json,
  state,
  limit,
}: JsonOption & { state?: EffectRecord["state"]; limit: number }): Promise<void> {
  return inProject(async (rt, { name }) => {
    const effects = await listEffects(rt, name, limit, state);
    if (json) return printJson({ effects });
    if (effects.length === 0) return print(`This project has no ${state ? `${state} ` : ""}effects.`);
    const rows = effects.map((each) => [
      each.state === "unknown" ? out.red(each.state) : each.state,
      each.grade,
      formatDuration(Math.round((rt.clock.nowMs() - Date.parse(each.updated_at)) / 1000) * 1000),
      safe(`${each.id}  ${oneLine(`${each.name}${each.reason ? `: ${each.reason}` : ""}`, 100)}`),
    ]);
    print(table([["STATE", "GRADE", "AGE", "ID AND NAME"].map(out.dim), ...rows]));
    if (effects[0]?.state === "unknown")
      print("\nLook at the service, then run: belay effects resolve ID --done, or --not-done");
  });
}

export function resolveOne(
  id: string,
  { json, done, notDone, result }: JsonOption & { done?: boolean; notDone?: boolean; result?: string },
): Promise<void> {
  if (!done && !notDone) throw new BelayError("bad_usage", "Say whether it happened, with --done or --not-done.");
  return inProject(async (rt, { name }) => {
    const record = await resolveEffect(rt, name, id, {
      done: done === true,
      result: result && jsonOrText(result),
    });
    if (json) printJson(record);
    else
      print(
        safe(
          done ? `The effect ${id} is done.` : `The effect ${id} did not happen, and runs when it is next asked for.`,
        ),
      );
  });
}

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
