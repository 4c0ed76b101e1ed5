// Usage: node bench/sandbox.mjs
// Times a job that installs a small project and runs its tests, in the sandbox and without it. The packages come from
// the registry once, and from npm's cache after that, so that the network's own delays stay out of the figure.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { BELAY, machine, median, report, timed } from "./measure.mjs";

const ROUNDS = Number(process.env.ROUNDS ?? 11);
const TARGET = 1.05;
const AGENT = join(import.meta.dirname, "../test/kit/scripted-agent.mjs");
const MANIFEST = {
  type: "module",
  scripts: { test: "vitest run" },
  dependencies: { express: "5.1.0" },
  devDependencies: { vitest: "3.2.4", supertest: "7.1.4" },
};
const TEST = `import express from "express";
import request from "supertest";
import { it } from "vitest";
it("answers", () => request(express().get("/", (_, response) => response.send("hi"))).get("/").expect("hi"));`;

const temp = mkdtempSync(join(tmpdir(), "belay-bench-"));
const cwd = join(temp, "project");
const env = { ...process.env, HOME: homedir(), BELAY_HOME: join(temp, "state"), npm_config_cache: join(temp, "npm") };
const run = (program, ...args) => execFileSync(program, args, { cwd, env, encoding: "utf8", stdio: "pipe" });

try {
  const steps = [[{ sh: "npm ci --prefer-offline --no-audit" }, { sh: "npm test" }, { end: "Done." }]];
  // With these lists, the lane has all that an agent CLI's would hold.
  const lane = {
    agent: "command",
    hooks: true,
    command: [process.execPath, AGENT, JSON.stringify(steps)],
    sandbox: { hosts: [], env: [] },
  };
  const settings = { checks: ["npm test"], lanes: { bench: lane } };
  const files = {
    "package.json": JSON.stringify(MANIFEST),
    "app.test.js": TEST,
    ".gitignore": "node_modules\n",
    "belay.yaml": JSON.stringify(settings),
  };
  mkdirSync(cwd);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  run("npm", "install", "--no-audit");
  run("git", "init");
  env.TMPDIR = temp;

  const times = { require: [], off: [] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const mode of round % 2 ? ["require", "off"] : ["off", "require"]) {
      rmSync(join(cwd, "node_modules"), { recursive: true });
      times[mode].push(
        await timed(() => run(process.execPath, BELAY, "run", "--agent", "bench", "--sandbox", mode, "Test it.")),
      );
    }
  }
  console.log(machine());
  report("A job in the sandbox against the same job without it", median(times.require), median(times.off), TARGET);
} finally {
  rmSync(temp, { recursive: true, force: true });
}
