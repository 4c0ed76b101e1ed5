// Runs jobs on three workers while faults are done to them, and then holds the store against what really ran.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { openBelay } from "belay-agents";
import { BELAY, startFleet } from "./fleet.mjs";

const STALL_MS = 100_000;
/** After so many, a job that may be run again is handed off too. */
const MAX_LOSSES = 5;
const note = (file) => `echo $BELAY_JOB >> $HOME/${file}`;
const begin = `echo $WORKER >> $HOME/starters; ${note("ran")}`;
const send = `"${process.execPath}" "${BELAY}" effects run --id $BELAY_JOB --grade R0 -- ./send`;
const lane = (script, more) => ({ agent: "command", command: ["sh", "-c", script], concurrency: 3, ...more });
const LANES = {
  // It may be started only once. If its worker is lost, a person is asked.
  once: lane(`${begin}; sleep 0.2`),
  // It is started again, but its effect is not repeated. Exit code 3 says that the effect is left to a person.
  again: lane(`${begin}; ${send} || [ $? = 3 ] && sleep 0.2`, { rerun: true }),
};

const FAULTS = {
  async kill(worker) {
    if (!worker.child.kill("SIGKILL")) throw new Error(`${worker.name} had ended by itself.`);
    await once(worker.child, "exit");
    await worker.start();
  },
  pause: (worker) => pause(worker, 2000),
  "pause past the lease": (worker) => pause(worker, 35_000),
  async "cut off past the lease"({ link }) {
    link.cut();
    await sleep(35_000);
    link.mend();
  },
  async "restart PostgreSQL"(_, { cluster }) {
    cluster.stop();
    await sleep(1000);
    cluster.start();
  },
};

async function pause({ child }, ms) {
  child.kill("SIGSTOP");
  await sleep(ms);
  child.kill("SIGCONT");
}

/** `faults` are spread over the run by its progress, so that each one meets running jobs on a machine of any speed. */
export async function runFaults({ store, jobs, faults }) {
  const fleet = await startFleet({
    store,
    lanes: LANES,
    roles: { sender: { tools: ["effect:*"] } },
    scripts: { send: note("sent") },
    workers: 3,
  });
  const belay = await openBelay(fleet.service);
  try {
    const [ids] = await Promise.all([submitAll(belay, jobs), doFaults(fleet, jobs, faults)]);
    for (const id of ids) await belay.wait(id, { signal: AbortSignal.timeout(STALL_MS) });
    return judge(fleet, ids);
  } finally {
    await belay.close();
    await fleet.remove();
  }
}

/** Each strikes the worker that has last started a job, among those that no other fault is on. */
async function doFaults(fleet, jobs, faults) {
  const underWay = new Map();
  const errors = [];
  const started = () => new Set(fleet.lines("ran")).size;
  for (const [index, name] of faults.entries()) {
    // A worker that starts while the database is away ends with an error, for its service manager to act on.
    const isForAll = name === "restart PostgreSQL";
    if (isForAll) await Promise.all(underWay.values());
    if (underWay.size === fleet.workers.length) await Promise.race(underWay.values());
    const due = Math.min(jobs, Math.max(started() + 1, Math.floor(((index + 1) * jobs) / (faults.length + 2))));
    await until(() => started() >= due, started);
    const recent = fleet.lines("starters").map((each) => fleet.workers.find((worker) => worker.name === each));
    const victim = [...fleet.workers, ...recent].findLast((worker) => !underWay.has(worker));
    const fault = FAULTS[name](victim, fleet).catch((error) => errors.push(error));
    underWay.set(
      victim,
      fault.then(() => underWay.delete(victim)),
    );
    if (isForAll) await fault;
  }
  await Promise.all(underWay.values());
  if (errors.length > 0) throw errors[0];
}

async function until(holds, progress) {
  for (let seen = { at: Date.now() }; !holds(); await sleep(20)) {
    if (progress() !== seen.value) seen = { value: progress(), at: Date.now() };
    if (Date.now() - seen.at > STALL_MS) throw new Error("The queue has stalled.");
  }
}

/** A caller that hears no answer submits again, under the same key. */
async function submitAll(belay, jobs) {
  const ids = [];
  while (ids.length < jobs) {
    const order = {
      lane: ids.length % 2 ? "once" : "again",
      role: "sender",
      prompt: "Work.",
      key: `job ${ids.length}`,
    };
    await belay.submit(order).then(
      ({ id }) => ids.push(id),
      (error) => error.code === "store_unavailable" || Promise.reject(error),
    );
  }
  return ids;
}

function judge(fleet, ids) {
  const times = (lines) => (id) => lines.filter((line) => line === id).length;
  const [ran, sent] = [times(fleet.lines("ran")), times(fleet.lines("sent"))];
  const { jobs } = fleet.belay("status", "--limit", String(ids.length * 2));
  const effects = new Map(
    fleet.belay("effects", "list", "--limit", String(ids.length)).effects.map(({ id, state }) => [id, state]),
  );
  fleet.belay("audit", "trust", ...fleet.belay("audit", "trust").keys.map(({ name }) => name));
  const problems = fleet.belay("audit", "verify").problems;
  const check = (holds, problem) => holds || problems.push(problem);

  check(
    jobs
      .map(({ id }) => id)
      .sort()
      .join() === ids.toSorted().join(),
    "the store's jobs are not those that were accepted",
  );
  for (const [n, { child }] of fleet.workers.entries())
    check(
      child.exitCode === null && child.signalCode === null,
      `worker ${n} ended by itself: ${fleet.lines(`worker-${n}.log`).slice(-5)}`,
    );
  for (const { id, lane, state, attempts, reason } of jobs) {
    const wasCutOff = attempts.filter(({ ending }) => ending === "lost").length === (lane === "once" ? 1 : MAX_LOSSES);
    check(
      state === "done" ? ran(id) > 0 : state === "blocked" && wasCutOff,
      `job ${id} is ${state} after ${ran(id)} runs: ${reason}`,
    );
    check(ran(id) <= (lane === "once" ? 1 : attempts.length), `job ${id} ran ${ran(id)} times`);
    check(attempts.filter(({ ending }) => ending === "answered").length <= 1, `job ${id} was finished twice`);
    check(sent(id) <= 1, `the effect of job ${id} happened ${sent(id)} times`);
    if (lane === "once" || state !== "done") continue;
    const effect = effects.get(id);
    check(
      effect === "done" ? sent(id) === 1 : effect === "unknown",
      `the effect of job ${id} is ${effect}, and happened ${sent(id)} times`,
    );
  }
  return {
    problems,
    done: jobs.filter(({ state }) => state === "done").length,
    handedOff: jobs.filter(({ state }) => state === "blocked").length,
    attemptsLost: jobs.flatMap(({ attempts }) => attempts).filter(({ ending }) => ending === "lost").length,
    effectsDone: [...effects.values()].filter((state) => state === "done").length,
    effectsUnknown: [...effects.values()].filter((state) => state === "unknown").length,
  };
}
