// A `command` agent that plays steps: `sh` is a guarded shell call that really runs, `run` runs without asking, `send`
// posts a raw event, and `end` answers. The brief and every reply are appended to $TMPDIR/agent.jsonl.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { request } from "node:http";

const log = (value) => appendFileSync(`${process.env.TMPDIR}/agent.jsonl`, `${JSON.stringify(value)}\n`);

/** Without `fetch`, whose WebAssembly costs several times the rest of a start. */
async function send(event) {
  const headers = { authorization: `Bearer ${process.env.BELAY_TOKEN}` };
  // With no connection kept, none can go stale during a long step.
  const sent = request(`${process.env.BELAY_URL}/v1/events`, { method: "POST", headers, agent: false });
  const [response] = await once(sent.end(JSON.stringify(event)), "response");
  const reply = JSON.parse(Buffer.concat(await response.toArray()).toString());
  log({ event, status: response.statusCode, reply });
  if (reply.stop) process.exit(0);
  return reply;
}

const attempt = Number(process.env.BELAY_CONVERSATION ?? 0);
const attempts = JSON.parse(process.argv[2]);
log({ brief: readFileSync(0, "utf8"), model: process.env.BELAY_MODEL });
await send({ type: "start", conversation: String(attempt + 1) });
let calls = 0;
for (const step of (attempts[attempt] ?? attempts.at(-1)).flatMap((each) => Array(each.repeat ?? 1).fill(each))) {
  if (step.run) spawnSync("bash", ["-c", step.run]);
  if (step.send) await send(step.send);
  if (step.end !== undefined) await send({ type: "end", answer: step.end });
  if (step.sh === undefined) continue;
  const id = `call-${calls++}`;
  const { verdict, command = step.sh } = await send({
    type: "call",
    call: { id, tool: "shell", kind: "shell", command: step.sh },
    timeout_s: step.timeout_s,
  });
  if (verdict !== "allow") continue;
  const { status, stdout, stderr } = spawnSync("bash", ["-c", command], { encoding: "utf8" });
  await send({ type: "result", id, ok: status === 0, output: stdout + stderr });
}
