// Times `submit` and `status` on a project with 100 jobs and on one with 100,000, in interleaved rounds.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BELAY, machine, median, report, timed } from "./measure.mjs";
import { multiplyJob } from "./multiply.mjs";

const ROUNDS = 21;
const COMMANDS = {
  submit: (round) => ["submit", "--key", `round ${round}`, "--", "true"],
  status: () => ["status"],
  "status --since 12h": () => ["status", "--since", "12h"],
};

const folder = mkdtempSync(join(tmpdir(), "belay-bench-"));
try {
  const [small, large] = [100, 100_000].map((jobs) => {
    const cwd = join(folder, String(jobs));
    const env = { PATH: process.env.PATH, BELAY_HOME: `${cwd}-state` };
    const belay = (args) => execFileSync(process.execPath, [BELAY, ...args], { cwd, env, stdio: "pipe" });
    mkdirSync(cwd);
    belay(["run", "--", "echo", "done"]);
    multiplyJob(join(env.BELAY_HOME, "belay.db"), jobs - 1);
    return belay;
  });
  console.log(machine());
  for (const [name, argsOf] of Object.entries(COMMANDS)) {
    const times = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, belay] of [small, large].entries()) times[index].push(await timed(() => belay(argsOf(round))));
    }
    report(`belay ${name}, 100,000 jobs against 100`, median(times[1]), median(times[0]), 1.5);
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
