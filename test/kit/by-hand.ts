import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect } from "vitest";
import { callEventOf } from "../../src/agents/installed-hooks.ts";
import { makeProject } from "./project.ts";
import { killAll, processesWhere } from "./running.ts";

export function denialOf(installedHooks, reason) {
  return installedHooks.reply(callEventOf(installedHooks), { verdict: "deny", reason });
}

/** The process ids of the supervisors that the project's hooks have started. */
export function supervisorsOf(project) {
  const isOwn = (each) => each.argv().includes("--supervise") && each.carries(`BELAY_HOME=${project.env.BELAY_HOME}`);
  return processesWhere(isOwn);
}

/** Gives how many it killed. */
export async function killSupervisors(project) {
  const pids = supervisorsOf(project);
  await killAll(pids);
  return pids.length;
}

/** Runs each hook that it is sent through a shell, as an agent CLI does, and prints the reply. */
const RUN_HOOKS = `
  readline.createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, command, payload } = JSON.parse(line);
    const hook = child_process.exec(command, (_, stdout, stderr) => console.log(JSON.stringify({ id, stdout, stderr })));
    hook.stdin.on("error", () => {}).end(JSON.stringify(payload));
  });`;

/** A project with Claude Code's hooks installed, and a process that stands in for that CLI until it is killed. */
export async function standInSession(options = {}) {
  const project = makeProject(options);
  const [{ file }] = (await project.belay(["hooks", "install", "--agent", "claude", "--user", "--json"])).json.hooks;
  const agent = spawn(process.execPath, ["-e", RUN_HOOKS], { cwd: project.dir, env: project.env });
  const replies = createInterface({ input: agent.stdout });
  replies.on("line", (line) => replies.emit(`reply ${JSON.parse(line).id}`, JSON.parse(line)));
  const transcript = project.path("../transcript.jsonl");
  project.write(transcript, "");
  let count = 0;

  async function send(event, fields = {}) {
    const { command } = JSON.parse(project.read(file)).hooks[event].at(-1).hooks[0];
    const payload = {
      session_id: "s",
      cwd: project.dir,
      transcript_path: transcript,
      hook_event_name: event,
      ...fields,
    };
    const id = count++;
    agent.stdin.write(`${JSON.stringify({ id, command, payload })}\n`);
    const [{ stdout, stderr }] = await once(replies, `reply ${id}`);
    return stdout ? JSON.parse(stdout) : { stderr };
  }
  const use = (command) => ({ tool_name: "Bash", tool_input: { command }, tool_use_id: `use-${count++}` });
  const decisionOn = async (command) =>
    (await send("PreToolUse", use(command))).hookSpecificOutput?.permissionDecision ?? "pass";

  async function run(command, tool_response = "") {
    const call = use(command);
    expect(await send("PreToolUse", call)).toEqual({});
    await project.exec(["sh", "-c", command]);
    await send("PostToolBatch", { tool_calls: [{ ...call, tool_response }] });
  }
  const jobs = async () => (await project.belay(["status", "--json"])).json.jobs;
  return { ...project, agent, settingsFile: file, transcript, send, use, decisionOn, run, jobs };
}
