// Times the hooks that start a process, beside that of cc-safety-net, in interleaved rounds: the relay that Codex and
// Gemini CLI use under `belay run`, and the hooks that `belay hooks install` writes. Each is started through a shell, as
// the CLIs do. This process stands in for the agents that a person has started.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { BELAY, machine, median, PEER, percentile, report, timed } from "./measure.mjs";

const ROUNDS = 101;
const MAX_IDLE_MB = 80;
const PAYLOADS = {
  claude: { hook_event_name: "PreToolUse", tool_name: "Bash" },
  codex: { hook_event_name: "PreToolUse", tool_name: "Bash" },
  gemini: { hook_event_name: "BeforeTool", tool_name: "run_shell_command" },
};

const folder = mkdtempSync(join(tmpdir(), "belay-bench-"));
const [project, env] = [
  join(folder, "project"),
  { PATH: process.env.PATH, HOME: join(folder, "home"), BELAY_HOME: join(folder, "state") },
];
const transcript = join(folder, "transcript.jsonl");
const jobs = [];

/** A real job whose "CLI" only hands over its address and waits. */
async function endpointOf(agent) {
  const file = join(folder, `${agent}.address`);
  writeFileSync(file, "");
  // Each in a project of its own, or the second would wait for the first.
  const cwd = join(folder, agent);
  const command = ["sh", "-c", 'echo "$BELAY_URL $BELAY_TOKEN" > "$ADDRESS"; sleep 600', "sh"];
  mkdirSync(cwd);
  writeFileSync(join(cwd, "belay.yaml"), JSON.stringify({ lanes: { [agent]: { command } } }));
  jobs.push(
    spawn(process.execPath, [BELAY, "run", "--agent", agent, "benchmark"], {
      cwd,
      env: { ...env, ADDRESS: file },
      stdio: "ignore",
    }),
  );
  while (!readFileSync(file, "utf8")) await setTimeout(50);
  const [BELAY_URL, BELAY_TOKEN] = readFileSync(file, "utf8").trim().split(" ");
  return { cwd, BELAY_URL, BELAY_TOKEN };
}

function installedCommand(agent) {
  const install = [BELAY, "hooks", "install", "--user", "--agent", agent, "--json"];
  const [{ file }] = JSON.parse(execFileSync(process.execPath, install, { cwd: project, env })).hooks;
  return JSON.parse(readFileSync(file, "utf8")).hooks[PAYLOADS[agent].hook_event_name][0].hooks[0].command;
}

/** The resident memory of Claude Code's supervisor, some seconds after a task that wrote files. Linux only. */
async function idleMegabytes() {
  const command = installedCommand("claude");
  const send = (fields) =>
    execFileSync("/bin/sh", ["-c", command], {
      cwd: project,
      env,
      input: JSON.stringify({ session_id: "bench", cwd: project, ...fields }),
    });
  for (let step = 0; step < 20; step++) {
    const use = { tool_name: "Bash", tool_input: { command: `echo > ${step}` }, tool_use_id: `write-${step}` };
    const message = {
      id: use.tool_use_id,
      model: "claude-sonnet-5",
      content: [],
      usage: { input_tokens: 9, output_tokens: 9 },
    };
    appendFileSync(transcript, `${JSON.stringify({ type: "assistant", message })}\n`);
    send({ hook_event_name: "PreToolUse", transcript_path: transcript, ...use });
    writeFileSync(join(project, String(step)), "\n");
    send({
      hook_event_name: "PostToolBatch",
      transcript_path: transcript,
      tool_calls: [{ ...use, tool_response: "" }],
    });
  }
  send({ hook_event_name: "Stop", last_assistant_message: "Done." });
  await setTimeout(3000);
  const pid = execFileSync("pgrep", ["-f", `hook claude --supervise ${process.pid}$`])
    .toString()
    .trim();
  return Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

function hook(command, agent, round, { cwd = project, ...more } = {}) {
  const tool_input = { command: `cd src && git log --oneline -${round + 1} | grep -c fix` };
  const input = JSON.stringify({
    session_id: "bench",
    cwd,
    tool_use_id: `use-${round}`,
    tool_input,
    ...PAYLOADS[agent],
  });
  const answer = execFileSync("/bin/sh", ["-c", command], { cwd, env: { ...env, ...more }, input }).toString();
  if (/deny|block/.test(answer)) throw new Error(answer);
}

try {
  mkdirSync(project);
  const cases = [["peer", 0, (round) => hook(`"${process.execPath}" "${PEER}" hook --claude-code`, "claude", round)]];
  for (const agent of ["codex", "gemini"]) {
    const endpoint = await endpointOf(agent);
    cases.push([
      `${agent} under belay run`,
      0.15,
      (round) => hook(`bash "${dirname(BELAY)}/relay.sh" gate`, agent, round, endpoint),
    ]);
  }
  for (const agent of Object.keys(PAYLOADS)) {
    const command = installedCommand(agent);
    cases.push([`${agent} started by hand`, 0.15, (round) => hook(command, agent, round)]);
  }
  const times = cases.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, [, , run]] of cases.entries()) times[index].push(await timed(() => run(round)));
  }
  console.log(machine());
  for (const [index, [name, target]] of cases.entries()) {
    if (index === 0) continue;
    report(`${name} against cc-safety-net`, median(times[index]), median(times[0]), target);
    report("  95th percentile", percentile(times[index], 0.95), percentile(times[0], 0.95));
  }
  const megabytes = await idleMegabytes();
  console.log(
    `An idle supervisor: ${megabytes.toFixed(0)} MB (target ${MAX_IDLE_MB}${megabytes > MAX_IDLE_MB ? ", MISSED" : ""})`,
  );
  if (megabytes > MAX_IDLE_MB) process.exitCode = 1;
} finally {
  await Promise.all(jobs.map((job) => job.kill() && once(job, "exit")));
  rmSync(folder, { recursive: true, force: true });
}
