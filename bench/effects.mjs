// Effects per second on PostgreSQL beside DBOS's durable steps, in interleaved rounds, and the same on SQLite.
// Both commit to disk. The argument is how many make a round. It starts a cluster of its own, with the server's default settings.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DBOS } from "@dbos-inc/dbos-sdk";
import { openBelay } from "belay-agents";
import { startCluster } from "../test/kit/cluster.mjs";
import { machine, median, timed } from "./measure.mjs";

const ROUNDS = 7;
const EACH_ROUND = Number(process.argv[2] ?? 400);
const TARGET = 0.5;

const cluster = startCluster({ durable: true });
const cwd = mkdtempSync(join(tmpdir(), "belay-bench-"));
try {
  const env = { BELAY_HOME: join(cwd, "state") };
  const [postgres, sqlite] = [
    await openBelay({ cwd, env: { ...env, BELAY_DATABASE_URL: await cluster.freshUrl() } }),
    await openBelay({ cwd, env }),
  ];
  let made = 0;
  const effects = (belay) => async (count) => {
    for (let n = 0; n < count; n++)
      await belay.effect({ id: `e${made++}`, payload: { n }, grade: "R0" }, (payload) => payload.n);
  };
  const steps = DBOS.registerWorkflow(
    async (count) => {
      for (let n = 0; n < count; n++) await DBOS.runStep(async () => n, { name: "step" });
    },
    { name: "steps" },
  );
  DBOS.setConfig({
    name: "bench",
    systemDatabaseUrl: (await cluster.freshUrl()).replace("@/", "@localhost/"),
    logLevel: "error",
    runAdminServer: false,
  });
  await DBOS.launch();

  console.log(machine());
  for (const callers of [1, 8]) {
    const contenders = [effects(postgres), steps, effects(sqlite)].map((run) => ({ run, rates: [] }));
    for (let round = 0; round <= ROUNDS; round++) {
      for (const { run, rates } of contenders) {
        const ms = await timed(() => Promise.all(Array.from({ length: callers }, () => run(EACH_ROUND / callers))));
        // The first round warms up.
        if (round > 0) rates.push((EACH_ROUND * 1000) / ms);
      }
    }
    const [ours, theirs, onSqlite] = contenders.map(({ rates }) => Math.round(median(rates)));
    const ratio = ours / theirs;
    console.log(
      `${callers} at a time: ${ours} effects/s against ${theirs} DBOS steps/s, ratio ${ratio.toFixed(2)} (target ${TARGET}${ratio < TARGET ? ", MISSED" : ""}); SQLite ${onSqlite}/s`,
    );
    if (ratio < TARGET) process.exitCode = 1;
  }
  await Promise.all([DBOS.shutdown(), postgres.close(), sqlite.close()]);
} finally {
  cluster.remove();
  rmSync(cwd, { recursive: true, force: true });
}
