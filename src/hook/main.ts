import { writeSync } from "node:fs";
import { join } from "node:path";
import { originOf } from "../agents/hooks.ts";
import { AGENTS } from "../agents/index.ts";
import { callEventOf, type InstalledHooks } from "../agents/installed-hooks.ts";
import { BelayError, messageOf } from "../core/errors.ts";
import { type JsonObject, parseObject } from "../core/json.ts";
import { homeOf } from "../host/home.ts";
import { appendToLog } from "../host/log.ts";
import { hookingAgent } from "../host/processes/own.ts";
import { identify, systemTable } from "../host/processes/table.ts";
import { replyToFailure } from "../supervisor/runners/by-hand/agent.ts";
import { borrowerOf, replyToBorrower } from "../supervisor/runners/by-hand/borrowed-hooks.ts";
import { passToSupervisor } from "../supervisor/runners/by-hand/reach.ts";
import { isServed } from "../supervisor/service/client.ts";

const MAX_INPUT_BYTES = 32 * 1024 * 1024;

/** `belay hook AGENT [--report]`, and `belay hook AGENT --supervise PID`, which only the former runs. */
async function main(words: readonly string[]): Promise<void> {
  const [, name = "", flag, pid] = words;
  const installedHooks = await (Object.hasOwn(AGENTS, name) ? AGENTS[name]?.installedHooks?.() : undefined);
  if (!installedHooks) {
    writeSync(2, `belay: There is no hook for \`${name}\`. Run \`belay hooks install\` again.\n`);
    process.exit(2);
  }
  if (flag === "--supervise") await runSupervisor(name, Number(pid), installedHooks);
  else await answerHook(name, words, installedHooks);
}

/** It always answers in the CLI's own format, and exits 0. */
async function answerHook(name: string, words: readonly string[], installedHooks: InstalledHooks): Promise<void> {
  // Until the input has been read, only the flag says whether it is about a call.
  let event = words.includes("--report") ? null : callEventOf(installedHooks);
  const fail = (error: unknown): never => answer(event === null ? {} : replyToFailure(installedHooks, event, error));
  process.on("uncaughtException", fail);
  try {
    const text = await readInput();
    if (await isLaunched()) answer({});
    const payload = parseObject(text);
    if (!payload) throw new BelayError("bad_input", "The hook's input is not a JSON object.");
    const sender = borrowerOf(name, payload, process.env);
    if (!sender) ({ event } = originOf(payload));
    const agent = hookingAgent(systemTable, words.join(" "));
    if (!agent) throw new BelayError("refused", "The agent that runs this hook is not among its parent processes.");
    if (sender) answer(await replyToBorrower(sender, agent.pid, payload, process.env));
    answer(await passToSupervisor(process.env, name, agent.pid, text));
  } catch (error) {
    fail(error);
  }
}

/**
 * Whether the process that launched this agent already guards it. The variables alone prove nothing: some CLIs hand
 * their hooks whatever a project's `.env` holds.
 */
async function isLaunched(): Promise<boolean> {
  const { BELAY_URL: url, BELAY_TOKEN: token = "" } = process.env;
  return url ? isServed({ url, token }) : false;
}

async function readInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_INPUT_BYTES) throw new BelayError("bad_input", "The hook's input is over 32 MB.");
  }
  return Buffer.concat(chunks).toString();
}

function answer(reply: JsonObject): never {
  writeSync(1, JSON.stringify(reply));
  process.exit(0);
}

/** It has no terminal, so a fault goes to Belay's log. The agent's next hook then starts another. */
async function runSupervisor(name: string, pid: number, installedHooks: InstalledHooks): Promise<void> {
  process.on("uncaughtException", (error) => {
    appendToLog(join(homeOf(process.env), "belay.log"), `The supervisor of ${name} ${pid} failed: ${messageOf(error)}`);
    process.exit(1);
  });
  // The hook's folder may be removed or unmounted while the agent lives.
  process.chdir("/");
  const agentProcess = identify(systemTable, pid);
  const { supervise } = await import("../supervisor/runners/by-hand/supervise.ts");
  if (agentProcess) await supervise(process.env, { name, process: agentProcess, installedHooks });
  process.exit(0);
}

void main(process.argv.slice(2));
