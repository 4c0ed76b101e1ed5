import { spawn, spawnSync } from "node:child_process";
import { closeSync, openSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { LaunchRecord } from "../../src/host/processes/launch-record.ts";
import { systemLauncher } from "../../src/host/processes/launcher.ts";
import { markerEnv, stopOwned } from "../../src/host/processes/stop.ts";
import { psTable, systemTable } from "../../src/host/processes/table.ts";
import { describeNeeding } from "../kit/needs.ts";
import { isAlive, tempFolder } from "../kit/project.ts";

const has = (program) => spawnSync("sh", ["-c", `command -v ${program}`]).status === 0;

/** `ps` as it would be on a Mac where every program is Apple's. It also refuses to list all processes while it blocks. */
const hide = (processes) => processes.map((each) => ({ ...each, carries: () => false }));
const hidingTable = Object.assign(
  (pid) => {
    if (pid === undefined) throw new Error("This would block the event loop while ps lists every process.");
    return hide(psTable(pid));
  },
  { ...psTable, list: async () => hide(await psTable.list()) },
);

const DETACH = "nohup setsid sh -c 'echo $$ > pid; exec sleep 600' >/dev/null 2>&1 &";

/** Runs a command as the agent CLIs do: in a session of its own, with no descriptors but the first three. */
const agentRunning = (shell, command) => [
  process.execPath,
  "-e",
  "child_process.spawn(process.argv[1], ['-c', process.argv[2]], { detached: true }).stdout.pipe(process.stdout)",
  shell,
  command,
];

async function launched(argv, moreEnv = {}) {
  const [home, cwd] = [tempFolder(), tempFolder()];
  const marker = cwd.replace(/\W/g, "");
  onTestFinished(async () => void (await stopOwned(systemTable, { marker, root: null })));
  const lines = [];
  const child = await systemLauncher(hidingTable, { BELAY_HOME: home }).launch({
    argv,
    cwd,
    env: { PATH: process.env.PATH, HOME: cwd, ...moreEnv },
    stdin: "",
    marker,
    onLine: (line) => lines.push(line),
  });
  const readPid = () => Number(readFileSync(join(cwd, "pid"), "utf8"));
  return {
    child,
    cwd,
    lines,
    marker,
    records: () => readdirSync(join(home, "launches")),
    record: LaunchRecord.withMarker(home, marker)[0],
    afterCrash: systemLauncher(hidingTable, { BELAY_HOME: home }),
    async detachedPid() {
      await expect.poll(readPid).toBeGreaterThan(0);
      return readPid();
    },
  };
}

async function expectOrphanStopped(argv) {
  const { child, detachedPid, records } = await launched(argv);
  await child.exited;
  const pid = await detachedPid();
  expect(isAlive(pid)).toBe(true);
  const survivors = await child.finish();
  expect({ survivors, alive: isAlive(pid), records: records() }).toEqual({ survivors: [], alive: false, records: [] });
}

describeNeeding("lsof and setsid", has("lsof") && has("setsid"), "where ps shows no environment, a stop", () => {
  it("ends what a script detached", () => expectOrphanStopped(["sh", "-c", DETACH]));

  it("ends what an agent's command detached in bash", () => expectOrphanStopped(agentRunning("bash", DETACH)));

  it("finds a check's detached program by the attempt's marker, from another Belay process", async () => {
    const { child, detachedPid, afterCrash } = await launched(["sh", "-c", DETACH], markerEnv("attempt"));
    await child.exited;
    const pid = await detachedPid();
    expect(await afterCrash.stop({ marker: "another", root: null })).toEqual({ found: 0, survivors: [] });
    await afterCrash.stop({ marker: "attempt", root: null });
    expect(isAlive(pid)).toBe(false);
    await child.finish();
  });

  it.each(["its own", "another"])("by %s Belay process ends what was seen before it lost its parent", async (by) => {
    const script = `${DETACH} until [ -e leave ]; do sleep 0.05; done`;
    const { child, cwd, marker, record, detachedPid, afterCrash } = await launched(agentRunning("sh", script));
    const pid = await detachedPid();
    await expect.poll(() => record.seen().map((each) => each.pid)).toContain(pid);
    writeFileSync(join(cwd, "leave"), "");
    await child.exited;
    await (by === "another" ? afterCrash.stop({ marker, root: null }) : child.finish());
    expect(isAlive(pid)).toBe(false);
    await child.finish();
  });

  it("spares a stranger that is reading the marker file", async () => {
    const { child, record } = await launched(["sleep", "600"]);
    const descriptor = openSync(record.markerFile, "r");
    const reader = spawn("sleep", ["600"], { stdio: [descriptor, "ignore", "ignore"] });
    closeSync(descriptor);
    onTestFinished(() => void reader.kill());
    await child.finish();
    expect(isAlive(reader.pid)).toBe(true);
  });

  it("leaves bash to read the user's own start-up file", async () => {
    const own = join(tempFolder(), "it's mine");
    writeFileSync(own, "GREETING=hello");
    const { child, lines } = await launched(agentRunning("bash", "echo $GREETING"), { BASH_ENV: own });
    await child.exited;
    await child.finish();
    expect(lines).toEqual(["hello"]);
  });
});

describeNeeding("zsh, lsof and setsid", has("zsh") && has("lsof") && has("setsid"), "with zsh, a stop", () => {
  it("ends what an agent's command detached", () => expectOrphanStopped(agentRunning("zsh", DETACH)));

  it.each(["HOME", "ZDOTDIR"])("leaves it to read the user's own start-up files in %s", async (variable) => {
    const folder = tempFolder();
    writeFileSync(join(folder, ".zshenv"), "FIRST=hello");
    writeFileSync(join(folder, ".zprofile"), "SECOND=again");
    const { child, lines } = await launched(["zsh", "-lc", "echo $FIRST $SECOND"], { [variable]: folder });
    await child.exited;
    await child.finish();
    expect(lines).toEqual(["hello again"]);
  });
});
