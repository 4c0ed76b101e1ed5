// graphile-worker carries wake-ups to the workers of a fleet. A wake-up only tells a worker to look at the queue, and
// is finished at once, so a dead worker's lock on it delays nothing. The job's lease decides who runs the job.
import { sql } from "kysely";
import type pg from "pg";
import type { Clock } from "../core/clock.ts";
import { sha256 } from "../core/digest.ts";
import type { Fleet } from "./engine.ts";
import { UNREAD } from "./pipeline.ts";
import type { Tx, WakeUp } from "./tables.ts";

/** Separate from the schema that an application's own graphile-worker would use. */
const SCHEMA = "belay_dispatch";
/** How often delayed wake-ups are polled for. Immediate wake-ups arrive by notification. */
const POLL_MS = 500;
const RESTART_MS = 1000;
const BATCH = 50;

export async function enqueue(db: Tx["db"], { project, job, lane, afterMs }: WakeUp): Promise<void> {
  const runAt = sql`now() + ${Math.max(0, afterMs)} * interval '1 millisecond'`;
  await sql`${sql.raw(UNREAD)} select from ${sql.raw(SCHEMA)}.add_job(${taskOf(project, lane)}, ${JSON.stringify({ job })}, run_at := ${runAt})`.execute(
    db,
  );
}

export async function installDispatch(pgPool: pg.Pool): Promise<void> {
  const { graphile, options } = await load(pgPool);
  await graphile.runMigrations(options);
}

export function listener(newPool: () => pg.Pool, clock: Clock): Fleet["listen"] {
  return async (project, lanes, onWake, signal) => {
    const taskList = Object.fromEntries(lanes.map((lane) => [taskOf(project, lane), () => onWake()]));
    const pool = newPool();
    const { graphile, options } = await load(pool);
    const preset = { worker: { localQueue: { size: BATCH }, completeJobBatchDelay: POLL_MS } };
    while (!signal.aborted) {
      // An outage ends the runner, so it is started again. Meanwhile the worker polls the queue, and reports the
      // outage.
      const runner = await graphile
        .run({ ...options, preset, taskList, pollInterval: POLL_MS, parsedCronItems: [], noHandleSignals: true })
        .catch(() => null);
      const ended = new AbortController();
      void runner?.promise.catch(() => {}).then(() => ended.abort());
      if (runner) await clock.sleep(Number.POSITIVE_INFINITY, AbortSignal.any([signal, ended.signal]));
      await runner?.stop().catch(() => {});
      await clock.sleep(RESTART_MS, signal);
    }
    await pool.end();
  };
}

async function load(
  pgPool: pg.Pool,
): Promise<{ graphile: typeof import("graphile-worker"); options: import("graphile-worker").SharedOptions }> {
  const graphile = await import("graphile-worker");
  return { graphile, options: { pgPool, schema: SCHEMA, logger: new graphile.Logger(() => () => {}) } };
}

/** A worker registers the tasks of its own project and lanes, and so is handed no others. */
function taskOf(project: string, lane: string): string {
  return sha256(JSON.stringify([project, lane]));
}
