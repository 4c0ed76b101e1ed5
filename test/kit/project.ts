import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { onTestFailed, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { markerEnv, stopOwned } from "../../src/host/processes/stop.ts";
import { identify, systemTable } from "../../src/host/processes/table.ts";
import { eitherSandbox } from "./wide.ts";

export const ROOT = resolve(import.meta.dirname, "../..");
export const BELAY = join(ROOT, "dist/belay.cjs");
export const SCRIPTED_AGENT = join(import.meta.dirname, "scripted-agent.mjs");

/** For a poll that starts a command, which at the usual interval would take a core from what it waits for. */
export const COMMAND_POLL = { interval: 400 };

const MAX_REPORTED_COMMANDS = 20;
const MAX_REPORTED_CHARS = 2000;

export function tempFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "belay-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export function isAlive(pid) {
  return identify(systemTable, Number(pid)) !== null;
}

/** An assertion seldom shows why a command went wrong, so a failed test prints what its last commands complained of. */
function reportStderr(commands) {
  const loud = commands.filter(({ output }) => output.stderr !== "").slice(-MAX_REPORTED_COMMANDS);
  for (const { argv, child, output } of loud) {
    const line = argv.join(" ").replace(`${process.execPath} ${BELAY}`, "belay").slice(0, 200);
    const end = child.exitCode ?? child.signalCode ?? "pending";
    console.error(`$ ${line} (exit ${end})\n${output.stderr.slice(-MAX_REPORTED_CHARS)}`);
  }
}

/** A project with a home and a store of its own, in which the built command runs with a cleared environment. */
export function makeProject({ files = {}, config = undefined, budget = undefined, env: extraEnv = {} } = {}) {
  const base = tempFolder();
  const dir = join(base, "project");
  const marker = base.replace(/\W/g, "");
  for (const name of ["project", "user", "tmp"]) mkdirSync(join(base, name));
  // Whatever a failed test leaves running ends here, before its folder is removed.
  onTestFinished(async () => void (await stopOwned(systemTable, { marker, root: null })));
  const commands = [];
  onTestFailed(() => reportStderr(commands));
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: join(base, "user"),
    TMPDIR: join(base, "tmp"),
    BELAY_HOME: join(base, "state"),
    LANG: "C.UTF-8",
    SHELL: "/bin/bash",
    ...markerEnv(marker),
    ...extraEnv,
  };

  const path = (name) => resolve(dir, name);
  function write(name, content) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(
      path(name),
      typeof content === "string" || content instanceof Uint8Array ? content : stringify(content),
    );
  }
  for (const [name, content] of Object.entries(files)) write(name, content);
  if (config) write("belay.yaml", config);
  if (budget) write(".claude/agent-budget.yaml", budget);

  function exec(argv, { input = "", env: more = {}, cwd = dir } = {}) {
    const child = spawn(argv[0], argv.slice(1), { cwd, env: { ...env, ...more } });
    child.stdin.on("error", () => {}).end(input);
    const output = { stdout: "", stderr: "" };
    commands.push({ argv, child, output });
    for (const name of ["stdout", "stderr"])
      child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    const done = once(child, "close").then(([code]) => ({
      code,
      ...output,
      json: argv.includes("--json") && output.stdout.startsWith("{") ? JSON.parse(output.stdout) : undefined,
    }));
    return Object.assign(done, { child, output });
  }

  return {
    base,
    dir,
    env,
    path,
    write,
    exec,
    read: (name) => readFileSync(path(name), "utf8"),
    /** How many processes that were started from this project are alive, in a sandbox or not. */
    processes: () => systemTable().filter((each) => each.carries(`${Object.keys(markerEnv(marker))[0]}=`)).length,
    exists: (name) => existsSync(path(name)),
    /** Await it for the result, or use its `child` and `output` while it runs. */
    belay: (args, options = {}) => exec([process.execPath, BELAY, ...args], options),
  };
}

/** A lane on which test/kit/scripted-agent.mjs plays one list of steps for each attempt. */
export function scriptedLane(...attempts) {
  const command = [process.execPath, SCRIPTED_AGENT, JSON.stringify(attempts)];
  return { agent: "command", hooks: true, command };
}

export function scriptedProject(attempts, { config = {}, ...rest } = {}) {
  const project = makeProject({
    ...rest,
    config: { ...eitherSandbox(), ...config, lanes: { bot: scriptedLane(...attempts), ...config.lanes } },
  });
  return {
    ...project,
    run: (...flags) => project.belay(["run", "--agent", "bot", "--json", ...flags, "Do the task."]),
  };
}

/** What the scripted agent was told. */
export function agentLog(project) {
  return project
    .read("../tmp/agent.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

export function usage(id, tokens, more = {}) {
  return { send: { type: "usage", id, input_tokens: tokens, output_tokens: 0, ...more } };
}
