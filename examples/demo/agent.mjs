// The agent of `belay demo --serve`. Its "model" is a script in plays.mjs, and its token counts are made up.
// The tools are real, and every step goes through Belay's hook protocol (docs/reference/protocol.md).
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { playFor } from "./plays.mjs";

/** A lane that stands for a failing provider passes that provider's error. */
const [task, providerError] = process.argv.slice(2);
const USD_PER_TOKEN = 6e-6;
let steps = 0;

async function send(event) {
  const response = await fetch(`${process.env.BELAY_URL}/v1/events`, {
    method: "POST",
    headers: { authorization: `Bearer ${process.env.BELAY_TOKEN}` },
    body: JSON.stringify(event),
  });
  // Fail closed: with no answer from Belay, nothing may run.
  if (!response.ok) throw new Error(await response.text());
  const reply = await response.json();
  if (reply.stop) process.exit(0);
  return reply;
}

/** One reply of the model, and the call that it asks for. Gives whether the call was allowed and went well. */
async function step(call, run) {
  const id = `step-${++steps}`;
  const tokens = 2400 + ((steps * 1777) % 4200);
  await send({ type: "usage", id, input_tokens: tokens - 300, output_tokens: 300, cost_usd: tokens * USD_PER_TOKEN });
  const { verdict, command } = await send({ type: "call", call: { id, ...call } });
  if (verdict !== "allow") return false;
  const { ok = true, output } = run(command ?? call.command);
  await send({ type: "result", id, ok, output });
  return ok;
}

const text = (path) => readFileSync(path, "utf8");
function save(path, content) {
  writeFileSync(path, content);
  return { output: `Wrote ${content.length} characters.` };
}

const tools = {
  resumed: Boolean(process.env.BELAY_CONVERSATION),
  read: (path) => step({ tool: "read", kind: "read", paths: [path] }, () => ({ output: text(path) })),
  write: (path, content) =>
    step({ tool: "write", kind: "write", paths: [path], input: { content } }, () => save(path, content)),
  edit: (path, from, to) =>
    step({ tool: "edit", kind: "edit", paths: [path], input: { from, to } }, () =>
      save(path, text(path).replace(from, to)),
    ),
  sh: (command) =>
    step({ tool: "shell", kind: "shell", command, cwd: process.cwd() }, (line) => {
      const { status, stdout, stderr } = spawnSync("sh", ["-c", line], { encoding: "utf8" });
      return { ok: status === 0, output: stdout + stderr };
    }),
};

await send({ type: "start", conversation: providerError ? undefined : "scripted" });
await send({ type: "end", ...(providerError ? { error: providerError } : { answer: await playFor(task)(tools) }) });
