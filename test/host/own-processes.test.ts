import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect, it, onTestFinished } from "vitest";
import { isStartedByAttempt } from "../../src/host/processes/own.ts";
import { markerEnv, stopOwned } from "../../src/host/processes/stop.ts";
import { systemTable } from "../../src/host/processes/table.ts";

/** Plays an agent with a launcher in front of it. It starts one command, and another that outlives its shell. */
const AGENT = `
  const { execSync, spawn } = require("node:child_process");
  const command = spawn("sleep", ["60"], { detached: true, env: { PATH: process.env.PATH } }).pid;
  const orphan = Number(execSync("sleep 60 >/dev/null 2>&1 & echo $!"));
  console.log(JSON.stringify({ launcher: process.ppid, agent: process.pid, command, orphan }));
`;

async function startAgent(marker: string): Promise<Record<string, number>> {
  const env = { PATH: process.env.PATH, ...markerEnv(marker) };
  const child = spawn("sh", ["-c", '"$0" -e "$1"; :', process.execPath, AGENT], { env, detached: true });
  onTestFinished(async () => void (await stopOwned(systemTable, { marker, root: null })));
  const [line] = await once(createInterface(child.stdout), "line");
  return JSON.parse(line);
}

it("counts what an agent's commands started, and not the agent, its launcher, Belay or another job", async () => {
  const marker = `own${process.pid}`;
  const [own, other] = await Promise.all([startAgent(marker), startAgent(`other${process.pid}`)]);
  const pids = { ...own, belay: process.pid, otherCommand: other.command, otherOrphan: other.orphan, none: 2 ** 30 };
  const processes = systemTable();
  const answers = Object.entries(pids).map(([name, pid]) => [
    name,
    isStartedByAttempt(processes, pid as number, { marker, root: null }, () => false),
  ]);
  expect(Object.fromEntries(answers)).toEqual({
    command: true,
    orphan: true,
    launcher: false,
    agent: false,
    belay: false,
    otherCommand: false,
    otherOrphan: false,
    none: false,
  });
});
