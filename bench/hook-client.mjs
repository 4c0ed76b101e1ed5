import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { timed } from "./measure.mjs";

const CALLS = 10_050;
const PEER_EVERY = 250;

const [peer, results] = process.argv.slice(2);
const common = { session_id: "bench", transcript_path: `${results}.jsonl`, cwd: process.cwd() };

async function post(payload) {
  const headers = { authorization: `Bearer ${process.env.BELAY_TOKEN}` };
  const [response] = await once(
    request(`${process.env.BELAY_URL}/v1/events`, { method: "POST", headers }).end(
      JSON.stringify({ ...common, ...payload }),
    ),
    "response",
  );
  const reply = await json(response);
  const denied = reply.hookSpecificOutput?.permissionDecision === "deny";
  if (response.statusCode !== 200 || reply.continue === false || denied) throw new Error(JSON.stringify(reply));
}

const times = { calls: [], steps: [], shell: [], peer: [] };
await post({ hook_event_name: "UserPromptSubmit" });
for (let number = 0; number < CALLS; number++) {
  const use = {
    tool_name: "Read",
    tool_input: { file_path: `${common.cwd}/src/file-${number}.ts` },
    tool_use_id: `use-${number}`,
  };
  const message = {
    id: `reply-${number}`,
    content: [{ type: "tool_use", id: use.tool_use_id }],
    usage: { input_tokens: 1, output_tokens: 1 },
  };
  appendFileSync(common.transcript_path, `${JSON.stringify({ type: "assistant", message })}\n`);
  const call = await timed(() => post({ hook_event_name: "PreToolUse", ...use }));
  const tool_response = `1\tconst value = ${number};\n`.repeat(50);
  times.calls.push(call);
  times.steps.push(
    call + (await timed(() => post({ hook_event_name: "PostToolBatch", tool_calls: [{ ...use, tool_response }] }))),
  );
  if (number % PEER_EVERY !== PEER_EVERY - 1) continue;

  const tool_input = { command: `cd src && git log --oneline -${number} | grep -c fix` };
  const shell = { hook_event_name: "PreToolUse", tool_name: "Bash", tool_input, tool_use_id: `shell-${number}` };
  times.shell.push(await timed(() => post(shell)));
  const input = JSON.stringify({ ...common, ...shell });
  times.peer.push(await timed(() => execFileSync(process.execPath, [peer, "hook", "--claude-code"], { input })));
}
writeFileSync(results, JSON.stringify(times));
console.log(JSON.stringify({ type: "result", terminal_reason: "completed", result: "measured" }));
