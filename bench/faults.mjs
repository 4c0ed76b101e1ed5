// Three workers and 1,000 jobs under real faults, on each store. Arguments: the number of jobs, and one store alone.
import { setTimeout as sleep } from "node:timers/promises";
import { startFleet } from "../test/faults/fleet.mjs";
import { runFaults } from "../test/faults/run.mjs";
import { machine } from "./measure.mjs";

const [jobs = "1000", only] = process.argv.slice(2);
const KILLS = ["kill", "pause", "kill", "kill"];
const PLANS = {
  postgres: [
    KILLS,
    "restart PostgreSQL",
    KILLS,
    "pause past the lease",
    KILLS,
    "restart PostgreSQL",
    KILLS,
    "cut off past the lease",
    KILLS,
    "restart PostgreSQL",
    KILLS,
  ].flat(),
  sqlite: [KILLS, KILLS, KILLS, "pause past the lease", KILLS, KILLS, KILLS].flat(),
};

/** How long an agent that ignores SIGTERM goes on after its worker has lost the database. */
async function secondsToStop() {
  const command = ["sh", "-c", "trap '' TERM; while :; do echo >> $HOME/signs .; sleep 0.1; done"];
  const fleet = await startFleet({ store: "postgres", lanes: { stubborn: { agent: "command", command } }, workers: 1 });
  try {
    fleet.belay("submit", "--agent", "stubborn", "--prompt", "Go on.");
    while (fleet.lines("signs").length < 20) await sleep(100);
    fleet.workers[0].link.cut();
    const cutMs = performance.now();
    let last = { signs: 0, atMs: cutMs };
    for (; performance.now() - last.atMs < 3000 && last.atMs - cutMs < 40_000; await sleep(50))
      if (fleet.lines("signs").length > last.signs)
        last = { signs: fleet.lines("signs").length, atMs: performance.now() };
    return (last.atMs - cutMs) / 1000;
  } finally {
    await fleet.remove();
  }
}

console.log(machine());
for (const [store, faults] of Object.entries(PLANS).filter(([name]) => name === (only ?? name))) {
  const counts = [...new Set(faults)].map((name) => `${faults.filter((each) => each === name).length} x ${name}`);
  console.log(`${store}, ${jobs} jobs: ${counts.join(", ")}`);
  const result = await runFaults({ store, jobs: Number(jobs), faults });
  console.log(result);
  // Faults that met no job would prove nothing.
  if (result.problems.length > 0 || result.attemptsLost < KILLS.length) process.exitCode = 1;
}
if (only !== "sqlite") {
  const seconds = await secondsToStop();
  console.log(`A cut-off worker had stopped a stubborn agent after ${seconds.toFixed(1)} s, of a lease of 30 s.`);
  if (seconds < 20 || seconds >= 30) process.exitCode = 1;
}
