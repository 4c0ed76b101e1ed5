import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { type Launcher, systemLauncher } from "../../src/host/processes/launcher.ts";
import { identify, procTable, psTable } from "../../src/host/processes/table.ts";
import { describeNeeding } from "../kit/needs.ts";
import { isAlive, tempFolder } from "../kit/project.ts";

const FAMILY = `
  sh -c 'sh -c "trap \\"\\" TERM; echo \\$\\$; while :; do sleep 1; done" & wait' &
  node -e 'const c = child_process.spawn("sleep", ["600"], { detached: true, stdio: "ignore" }); c.unref(); console.log(c.pid)'
  env -i /bin/sleep 600 & echo $!
  wait`;

function bystander() {
  const child = spawn("sleep", ["600"]);
  onTestFinished(() => void child.kill());
  return child.pid;
}

function ownership(table) {
  let launcher: Launcher;
  beforeEach(() => {
    launcher = systemLauncher(table, { BELAY_HOME: tempFolder() });
  });

  it("ends a stubborn grandchild that holds stdout, a detached child and one with no environment, and no bystander", async () => {
    const other = bystander();
    const pids = [];
    const spec = {
      argv: ["sh", "-c", FAMILY],
      cwd: tempFolder(),
      env: { PATH: process.env.PATH },
      stdin: "",
      marker: `test${other}`,
    };
    const child = await launcher.launch({ ...spec, onLine: (line, stream) => stream === "stdout" && pids.push(line) });
    await expect.poll(() => pids.filter(isAlive).length).toBe(3);
    expect(await child.finish()).toEqual([]);
    expect([pids.filter(isAlive), isAlive(other)]).toEqual([[], true]);
  });

  it("ends a process with no environment that is left in the group of a program which has ended", async () => {
    const pids = [];
    const argv = ["/usr/bin/env", "-i", "/bin/sh", "-c", "sleep 600 8<&- & echo $!"];
    const spec = { argv, cwd: "/", env: {}, stdin: "", marker: `test${bystander()}` };
    const child = await launcher.launch({ ...spec, onLine: (line) => pids.push(line) });
    await child.exited;
    await expect.poll(() => pids.filter(isAlive).length).toBe(1);
    await child.finish();
    expect(pids.filter(isAlive)).toEqual([]);
  });

  it("leaves a reused process id alone", async () => {
    const pid = bystander();
    await launcher.stop({ marker: "unused", root: { pid, started: "another time" } });
    expect(isAlive(pid)).toBe(true);
    await launcher.stop({ marker: "unused", root: identify(table, pid) });
    expect(isAlive(pid)).toBe(false);
  });

  it("tells a live supervisor from a dead one and from one on another host", () => {
    const self = launcher.self();
    const supervisors = [self, { ...self, started: "another time" }, { ...self, host: "elsewhere" }];
    expect(supervisors.map(launcher.isAlive)).toEqual([true, false, null]);
  });
}

describeNeeding("/proc", existsSync("/proc/self/stat"), "processes, through /proc", () => ownership(procTable));
describe("processes, through ps as on macOS", () => ownership(psTable));
