import { createHmac } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sql } from "kysely";
import type { Config } from "../../src/config/load.ts";
import type { Signer } from "../../src/core/audit/chain.ts";
import type { Engine } from "../../src/store/engine.ts";
import { sqliteEngine } from "../../src/store/sqlite.ts";
import { configOf } from "../../src/supervisor/config.ts";
import { openRuntime, type Runtime } from "../../src/supervisor/runtime.ts";
import { storeOn } from "./connection.ts";
import { SETTINGS, WORKSPACES } from "./scenario.ts";

const DAY_MS = 86_400_000;

/** What all runs share, since it is costly to make and none of them changes it. */
export interface Stage {
  rt: Runtime;
  configs: Config[];
  engine: Engine;
  /** Empties the store, and clears away the last run's files. */
  reset(): Promise<void>;
  close(): void;
}

/** Ed25519 would take much of a run's time. */
const signer: Signer = {
  seal: (text) => ({ key: "simulated", signature: createHmac("sha256", "simulated").update(text).digest("hex") }),
  check: (text, { signature }) => (signer.seal(text).signature === signature ? "valid" : "invalid"),
};

export async function openStage(): Promise<Stage> {
  const { TMPDIR } = process.env;
  const root = realpathSync(mkdtempSync(join(existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "belay-simulation-")));
  const [home, run] = [join(root, "home"), join(root, "run")];
  const real = await openRuntime({ BELAY_HOME: home, HOME: root, PATH: run });
  await real.store.close();
  const engine = sqliteEngine(join(root, "simulated.db"));
  const store = await storeOn(engine, "stage", real.clock);
  const tables = await engine.transact("read", async (db) => {
    // One connection serves all simulated processes, so the file need not be locked anew for each transaction.
    await sql`pragma locking_mode = exclusive`.execute(db);
    return sql<{ name: string }>`select name from sqlite_master where type = 'table'`.execute(db);
  });
  const configs = Array.from({ length: WORKSPACES }, (_, index) => {
    const workspace = join(root, `workspace-${index}`);
    mkdirSync(workspace);
    writeFileSync(join(workspace, "belay.yaml"), `${SETTINGS}jobs_dir: ${JSON.stringify(join(run, "jobs"))}\n`);
    return configOf(workspace, process.env);
  });
  // A killed process leaves its attempts' scratch folders behind.
  process.env.TMPDIR = run;
  return {
    rt: {
      ...real,
      store,
      signer,
      log: () => {},
      timeZone: () => "UTC",
      dayOf: (ms) => ({ day: new Date(ms).toISOString().slice(0, 10), endsAtMs: ms - (ms % DAY_MS) + DAY_MS }),
    },
    configs,
    engine,
    async reset() {
      rmSync(run, { recursive: true, force: true });
      mkdirSync(run);
      await engine.transact("write", async (db) => {
        for (const { name } of tables.rows)
          if (name !== "schema_version") await sql`delete from ${sql.table(name)}`.execute(db);
      });
    },
    close() {
      if (TMPDIR === undefined) delete process.env.TMPDIR;
      else process.env.TMPDIR = TMPDIR;
      rmSync(root, { recursive: true, force: true });
    },
  };
}
