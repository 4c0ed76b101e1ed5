// Times whole commands that shell hooks call, beside an empty Node start, in interleaved rounds.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BELAY, machine, median, report, timed } from "./measure.mjs";
import { multiplyJob } from "./multiply.mjs";

const ROUNDS = 41;

const cwd = mkdtempSync(join(tmpdir(), "belay-bench-"));
try {
  const node = (...args) =>
    execFileSync(process.execPath, args, {
      cwd,
      env: { PATH: process.env.PATH, BELAY_HOME: join(cwd, "state") },
      stdio: "pipe",
    });
  writeFileSync(join(cwd, "empty.cjs"), "");
  node(BELAY, "init");
  node(BELAY, "breaker", "record-error", "--context", "bench");
  node(BELAY, "run", "--json", "--", "/bin/echo", "done");
  multiplyJob(join(cwd, "state/belay.db"), 99);
  const commands = {
    empty: ["empty.cjs"],
    "--help": [BELAY, "--help"],
    "breaker check": [BELAY, "breaker", "check", "--context", "bench"],
    status: [BELAY, "status"],
  };
  const times = Object.fromEntries(Object.keys(commands).map((name) => [name, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, args] of Object.entries(commands)) times[name].push(await timed(() => node(...args)));
  }
  console.log(machine());
  for (const name of Object.keys(commands).slice(1))
    report(`belay ${name} against an empty Node`, median(times[name]), median(times.empty), 3);
} finally {
  rmSync(cwd, { recursive: true, force: true });
}
