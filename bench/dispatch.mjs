// Jobs a second from submission to a worker's lease, beside bare graphile-worker from `addJob` to its task, on one server.

import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Logger, run } from "graphile-worker";
import pg from "pg";
import { startCluster } from "../test/kit/cluster.mjs";
import { importSource } from "./bundle.mjs";
import { machine, median, timed } from "./measure.mjs";

const ROUNDS = 7;
const JOBS = Number(process.argv[2] ?? 400);
const CALLERS = 8;
const TARGET = 0.25;

// No agent runs. One statement frees the job's slot, as one deletes a job of graphile-worker's.
const drive = `export async function runAttempts(rt, { job }, { onBegun }) {
  await rt.store.write(job, ({ db }) => db.updateTable("jobs").set({ state: "done" }).where("project", "=", job.project).where("id", "=", job.id).execute());
  onBegun();
}`;
const { configOf, Dispatcher, openRuntime, submitRequest, SILENT, FleetMember } = await importSource(
  {
    configOf: "supervisor/config.ts",
    Dispatcher: "supervisor/worker/dispatcher.ts",
    openRuntime: "supervisor/runtime.ts",
    submitRequest: "supervisor/jobs/request.ts",
    SILENT: "supervisor/jobs/watcher.ts",
    FleetMember: "supervisor/worker/fleet-member.ts",
  },
  { "supervisor/worker/run-attempt.ts": drive },
);

/** `start` is given a database and what to call for each job that arrives, and gives `submit` and `stop`. */
async function contender(start) {
  let [left, finish] = [0, null];
  const url = await cluster.freshUrl();
  const { submit, stop } = await start(url, () => --left === 0 && finish());
  async function round() {
    left = JOBS;
    const finished = new Promise((resolve) => (finish = resolve));
    async function caller() {
      for (let n = 0; n < JOBS / CALLERS; n++) await submit();
    }
    await Promise.all([finished, ...Array.from({ length: CALLERS }, caller)]);
  }
  return { url, round, stop, rates: [] };
}

async function analyze(url) {
  const client = new pg.Client(url);
  await client.connect();
  await client.query("analyze").finally(() => client.end());
}

async function belay(url, onBegun) {
  writeFileSync(
    join(root, "belay.yaml"),
    JSON.stringify({ sandbox: "off", lanes: { noop: { agent: "command", command: ["true"], concurrency: CALLERS } } }),
  );
  const rt = await openRuntime({
    PATH: process.env.PATH,
    BELAY_HOME: join(root, "state"),
    BELAY_DATABASE_URL: url,
  });
  const leaving = new AbortController();
  const shift = {
    project: root,
    tree: null,
    once: false,
    fleetMember: new FleetMember(rt, { name: root, root }, console.error),
  };
  const foreground = {
    watcher: { ...SILENT, trouble: console.error },
    signal: new AbortController().signal,
    leaving: leaving.signal,
    onBegun,
  };
  const working = new Dispatcher(rt, shift, foreground).run();
  const origin = { project: root, config: configOf(root, process.env) };
  return {
    submit: () =>
      submitRequest(rt, origin, { target: { lane: "noop" }, role: "reviewer", limits: {}, prompt: "Do nothing." }),
    async stop() {
      leaving.abort();
      await working.finally(() => rt.store.close());
    },
  };
}

async function graphile(url, noop) {
  const options = {
    connectionString: url,
    concurrency: CALLERS,
    logger: new Logger(() => () => {}),
  };
  const runner = await run({
    ...options,
    taskList: { noop: () => void noop() },
    parsedCronItems: [],
    noHandleSignals: true,
  });
  return { submit: () => runner.addJob("noop", {}), stop: () => runner.stop() };
}

const cluster = startCluster({ durable: true });
const root = realpathSync(mkdtempSync(join(tmpdir(), "belay-bench-")));
try {
  const contenders = [await contender(belay), await contender(graphile)];
  for (let round = 0; round <= ROUNDS; round++) {
    for (const each of contenders) {
      const ms = await timed(each.round);
      // The first round warms up, and gives the planner the statistics that autovacuum would within a minute.
      if (round > 0) each.rates.push((JOBS * 1000) / ms);
      else await analyze(each.url);
    }
  }
  for (const each of contenders) await each.stop();
  const [own, bare] = contenders.map(({ rates }) => median(rates));
  const missed = own / bare < TARGET;
  console.log(machine());
  console.log(
    `Admission and dispatch: ${own.toFixed(0)} jobs/s against ${bare.toFixed(0)}, ratio ${(own / bare).toFixed(2)} (target ${TARGET}${missed ? ", MISSED" : ""})`,
  );
  if (missed) process.exitCode = 1;
} finally {
  cluster.remove();
  rmSync(root, { recursive: true, force: true });
}
