import { setImmediate } from "node:timers/promises";
import { sha256 } from "../../src/core/digest.ts";
import { hasEnded } from "../../src/core/job.ts";
import { startActors } from "./actors.ts";
import { checkAftermath } from "./aftermath.ts";
import { Fleet } from "./fleet.ts";
import { Morning } from "./morning.ts";
import type { Stage } from "./stage.ts";
import type { Witness } from "./witness.ts";

export { openStage } from "./stage.ts";

const STORM_MS = 60_000;
const DRAIN_MS = 600_000;

export interface Result {
  failure: Witness["failure"];
  history: string[];
  reached: string[];
  /** Of the history and the audit trail. */
  digest: string;
}

/** Runs one seed: faults for a time, then none until the queue has drained and the workers have left. Then the work is landed. */
export async function simulate(stage: Stage, seed: number): Promise<Result> {
  await stage.reset();
  const fleet = new Fleet(stage, seed);
  const { witness, history } = fleet;
  const onRejection = (error: unknown): void => witness.broke("errors", `Nothing handled: ${error}`);
  process.on("unhandledRejection", onRejection);
  try {
    await playNight(fleet);
    if (!witness.failure) await playMorning(fleet);
    // Rejections and signals are delivered only between turns of the event loop.
    await setImmediate();
  } finally {
    process.off("unhandledRejection", onRejection);
  }
  const heads = await checkAftermath(fleet);
  const digest = sha256([...history, ...heads].join("\n"));
  return { failure: witness.failure, history, reached: [...fleet.reached], digest };
}

async function playNight(fleet: Fleet): Promise<void> {
  const { timeline, witness, faults, processes } = fleet;
  let isAsked = false;
  void startActors(fleet).then(() => {
    isAsked = true;
  });
  // The person resumes a job that has failed.
  const open = (): [string, string][] =>
    [...witness.states].filter(([id, state]) => !hasEnded(state) || (state === "failed" && !witness.unwanted.has(id)));
  const isDrained = (): boolean =>
    witness.failure !== null ||
    (isAsked && open().length === 0 && ![...witness.resuming].some(({ isAlive }) => isAlive));
  const living = (): string[] => processes.filter(({ isAlive }) => isAlive).map(({ name }) => name);

  await timeline.runUntil(isDrained, STORM_MS);
  faults.calm();
  if (!(await timeline.runUntil(isDrained, DRAIN_MS)))
    witness.broke("drain", `Long after the last fault, these are left: ${[...open(), ...living()].join("; ")}.`);
  fleet.leaving.abort();
  if (!(await timeline.runUntil(() => witness.failure !== null || living().length === 0, DRAIN_MS)))
    witness.broke("drain", `These never ended: ${living().join(", ")}.`);
}

async function playMorning(fleet: Fleet): Promise<void> {
  const { timeline, witness } = fleet;
  const morning = new Morning(fleet);
  await morning.makeBranches();
  let isOver = false;
  void morning.play().then(() => {
    isOver = true;
  });
  if (await timeline.runUntil(() => isOver || witness.failure !== null, DRAIN_MS)) await morning.check();
  else witness.broke("drain", "A landing never ended.");
}
