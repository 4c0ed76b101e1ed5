// An agent whose "model" is a script: it makes a wrong fix, then runs the failing test again and again.
// The tools are real, and every step goes through Belay's hook protocol (docs/reference/protocol.md). `belay demo` runs it.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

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

const read = {
  call: { tool: "read", kind: "read", paths: ["total.mjs"] },
  run: () => ({ ok: true, output: readFileSync("total.mjs", "utf8") }),
};

const wrongFix = {
  call: { tool: "edit", kind: "edit", paths: ["total.mjs"], input: { from: "- price", to: "* price" } },
  run() {
    writeFileSync("total.mjs", readFileSync("total.mjs", "utf8").replace("- price", "* price"));
    return { ok: true, output: "edited" };
  },
};

const test = {
  call: { tool: "shell", kind: "shell", command: "node test.mjs" },
  run() {
    const { status, stdout } = spawnSync("node", ["test.mjs"], { encoding: "utf8" });
    return { ok: status === 0, output: stdout };
  },
};

await send({ type: "start" });
for (const [index, step] of [test, read, wrongFix, ...Array(60).fill(test)].entries()) {
  const id = `step-${index}`;
  const { verdict } = await send({ type: "call", call: { id, ...step.call } });
  // A real agent would pass a denial's `reason`, and any `warning`, on to its model.
  if (verdict === "allow") await send({ type: "result", id, ...step.run() });
}
await send({ type: "end", answer: "The test passes now." });
