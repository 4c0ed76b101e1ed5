import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { SCRIPTED_AGENT } from "./project.ts";

/**
 * A launcher that plays the steps of a `scriptedLane` in this process, which saves starting Node for each attempt. The
 * steps are those of scripted-agent.mjs, and any of them may have `takesMs`, which passes on the test's clock. Shell
 * commands, checks and all other programs are left to the real launcher.
 */
export function scriptedLauncher(real, clock) {
  async function launch(spec) {
    if (spec.argv[1] !== SCRIPTED_AGENT) return real.launch(spec);
    const stopped = new AbortController();
    const exited = play(spec, real, clock, stopped.signal).then(
      () => ({ code: 0, signal: null }),
      (error) => {
        if (stopped.signal.aborted) return { code: null, signal: "SIGTERM" };
        spec.onLine(String(error), "stderr");
        return { code: 1, signal: null };
      },
    );
    async function finish() {
      stopped.abort();
      await exited;
      return [];
    }
    return { ownership: { marker: spec.marker, root: null, sandboxed: Boolean(spec.sandbox) }, exited, finish };
  }
  return { ...real, launch };
}

async function play(spec, real, clock, signal) {
  const { env } = spec;
  const log = (value) => appendFileSync(`${env.TMPDIR}/agent.jsonl`, `${JSON.stringify(value)}\n`);
  let mustStop = false;

  async function send(event) {
    if (mustStop) return {};
    const options = { method: "POST", headers: { authorization: `Bearer ${env.BELAY_TOKEN}` }, agent: false, signal };
    const sent = request(`${env.BELAY_URL}/v1/events`, options).end(JSON.stringify(event));
    const [response] = await once(sent, "response");
    const reply = await json(response);
    log({ event, status: response.statusCode, reply });
    mustStop = Boolean(reply.stop);
    return reply;
  }

  const attempt = Number(env.BELAY_CONVERSATION ?? 0);
  const attempts = JSON.parse(spec.argv[2]);
  const steps = (attempts[attempt] ?? attempts.at(-1)).flatMap((step) => Array(step.repeat ?? 1).fill(step));
  log({ brief: spec.stdin, model: env.BELAY_MODEL });
  await send({ type: "start", conversation: String(attempt + 1) });

  let calls = 0;
  for (const step of steps) {
    if (mustStop) return;
    if (step.run) await runShell(step.run, spec, real, signal);
    if (step.send) await send(step.send);
    if (step.end !== undefined) await send({ type: "end", answer: step.end });
    if (step.sh === undefined) {
      await clock.pass(step.takesMs ?? 0, signal);
    } else {
      const call = { id: `call-${calls++}`, tool: "shell", kind: "shell", command: step.sh };
      const { verdict, command = step.sh } = await send({ type: "call", call, timeout_s: step.timeout_s });
      if (mustStop || verdict !== "allow") continue;
      await clock.pass(step.takesMs ?? 0, signal);
      await send({ type: "result", id: call.id, ...(await runShell(command, spec, real, signal)) });
    }
    signal.throwIfAborted();
  }
}

/** With the agent's folder, environment and sandbox. What the command leaves running ends with it. */
async function runShell(command, spec, real, signal) {
  const output = { stdout: "", stderr: "" };
  const onLine = (line, stream) => (output[stream] += `${line}\n`);
  const child = await real.launch({ ...spec, argv: ["bash", "-c", command], stdin: "", onLine });
  const exit = signal.aborted ? null : await Promise.race([child.exited, once(signal, "abort")]);
  await child.finish();
  signal.throwIfAborted();
  return { ok: exit.code === 0, output: output.stdout + output.stderr };
}
