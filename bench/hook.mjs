// Times a guarded call under a real `belay run`, beside the hook of cc-safety-net.
// The job's "Claude Code" is bench/hook-client.mjs, which posts that CLI's payloads and does the timing.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BELAY, machine, median, PEER, report } from "./measure.mjs";

if (!existsSync(PEER)) throw new Error("The peer is not installed. Run: npm ci --prefix test/agents");

const folder = mkdtempSync(join(tmpdir(), "belay-bench-"));
try {
  const [cwd, results] = [join(folder, "project"), join(folder, "results.json")];
  const command = [process.execPath, join(import.meta.dirname, "hook-client.mjs"), PEER, results];
  mkdirSync(cwd);
  writeFileSync(join(cwd, "belay.yaml"), JSON.stringify({ lanes: { claude: { command } } }));
  const options = {
    cwd,
    env: { PATH: process.env.PATH, HOME: join(folder, "home"), BELAY_HOME: join(folder, "state") },
    maxBuffer: Infinity,
    stdio: "pipe",
  };
  execFileSync(process.execPath, [BELAY, "run", "benchmark"], options);
  const { entries } = JSON.parse(execFileSync(process.execPath, [BELAY, "audit", "verify", "--json"], options));

  const { calls, steps, shell, peer: peerTimes } = JSON.parse(readFileSync(results, "utf8"));
  const around = (times, number) => median(times.slice(number - 50, number + 50));
  console.log(`${machine()}; ${calls.length} calls, ${entries} sealed audit entries`);
  report("Read call against cc-safety-net", median(calls), median(peerTimes), 1 / 30);
  report("Read call and its result against cc-safety-net", median(steps), median(peerTimes));
  report("Shell call against cc-safety-net", median(shell), median(peerTimes), 1 / 30);
  report("10,000th call against the 100th", around(calls, 10_000), around(calls, 100), 1.5);
  report("10,000th call and result against the 1,000th", around(steps, 10_000), around(steps, 1000), 1.5);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
