import { resolve } from "node:path";
import type { Config } from "../../config/load.ts";
import type { Project } from "../../config/project.ts";
import type { Schedule } from "../../config/schedules.ts";
import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { BelayError, explainSystemError, hasCode, messageOf } from "../../core/errors.ts";
import { withoutUnset } from "../../core/json.ts";
import { readIfPresent } from "../../host/files.ts";
import { activeJobOfSchedule } from "../../store/jobs.ts";
import { type ScheduleState, saveSchedule, scheduleStates } from "../../store/schedules.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import { CurrentConfig, configAtRef } from "../config.ts";
import { resolveJob } from "../find-job.ts";
import { type JobRequest, submitRequest } from "../jobs/request.ts";
import { publishViews } from "../jobs/views.ts";
import type { Watcher } from "../jobs/watcher.ts";
import type { Runtime } from "../runtime.ts";

/** By this long after a tick, every other worker of a fleet has had its chance to fire it. */
const OTHERS_MS = 10_000;

interface Tick {
  dueMs: number;
  job: string | null;
  skipped: string | null;
}

/**
 * Fires a project's schedules. Several schedulers may run at once, as a tick is claimed in the commit that queues its
 * job.
 */
export class Scheduler {
  readonly #rt: Runtime;
  readonly #project: Project;
  readonly #watcher: Pick<Watcher, "trouble" | "left">;
  readonly #settings: CurrentConfig;
  /** Each schedule's timing, as this worker last read it. */
  readonly #timings = new Map<string, string>();
  readonly #warned = new Set<string>();

  constructor(rt: Runtime, project: Project, watcher: Pick<Watcher, "trouble" | "left">) {
    this.#rt = rt;
    this.#project = project;
    this.#watcher = watcher;
    this.#settings = new CurrentConfig(project.root, rt.env, (problem) =>
      watcher.trouble(`The schedules were not read. ${problem}`),
    );
  }

  async fireDue(): Promise<void> {
    const { store, clock } = this.#rt;
    const config = this.#settings.get();
    if (!config?.schedules.length) return;
    const states = await store.read((tx) => scheduleStates(tx, this.#project.name));
    for (const schedule of config.schedules) {
      const state = states.get(schedule.name);
      const timing = timingOf(schedule);
      const isNew = this.#timings.get(schedule.name) !== timing;
      // A new or changed schedule starts from now, with no missed ticks. If another worker has a different timing for
      // it, it fires at the times of both.
      if (!state || (isNew && state.timing !== timing)) await this.#advanceWithoutJob(schedule, state, null);
      else {
        if (state.timing !== timing) this.#warnOfOther(schedule.name, state.timing);
        const dueMs = schedule.tickAfter(state.doneUpToMs);
        if (dueMs !== null && dueMs <= clock.nowMs()) await this.#fire(config, schedule, state, dueMs);
      }
      this.#timings.set(schedule.name, timing);
    }
  }

  #warnOfOther(name: string, timing: string): void {
    const warning = `Another worker has schedule ${name} as \`${timing.trim()}\`. It fires at the times of both until their belay.yaml agree.`;
    if (!this.#warned.has(warning)) this.#watcher.trouble(warning);
    this.#warned.add(warning);
  }

  async #fire(current: Config, schedule: Schedule, state: ScheduleState, dueMs: number): Promise<void> {
    const rt = this.#rt;
    const { name: project, root } = this.#project;
    const { name, settings } = schedule;
    const claim = async (tx: Tx, job: string): Promise<void> => {
      const active = await activeJobOfSchedule(tx, project, name);
      if (active) throw new BelayError("refused", `Its job ${active.id} is still ${active.status.state}.`);
      if (!(await this.#advance(tx, schedule, state, { dueMs, job, skipped: null })))
        throw new BelayError("refused", "Another worker fired it.");
    };
    try {
      const config = settings.config_ref ? await configAtRef(root, settings.config_ref, rt.env) : current;
      const request = await scheduledRequest(rt, this.#project, schedule);
      const { job, isNew, notes } = await submitRequest(rt, { project, config, schedule: { name, claim } }, request);
      if (!isNew) throw new BelayError("refused", notes.join(" "));
      const record = await publishViews(rt, job, this.#watcher);
      if (record.state === "dropped") this.#watcher.left(record);
    } catch (cause) {
      const error = explainSystemError(cause);
      if (hasCode(error, "store_unavailable")) throw error;
      // Another host may have what this host lacks, such as a prompt file, so leave the tick to the others for a while.
      if (rt.store.fleet && !hasCode(error, "refused") && rt.clock.nowMs() - dueMs < OTHERS_MS) return;
      if (await this.#advanceWithoutJob(schedule, state, { dueMs, job: null, skipped: messageOf(error) }))
        this.#watcher.trouble(`Schedule ${name} skipped a tick. ${messageOf(error)}`);
    }
  }

  #advanceWithoutJob(schedule: Schedule, state: ScheduleState | undefined, tick: Tick | null): Promise<boolean> {
    return this.#rt.store.write({ project: this.#project.name, id: PROJECT_CHAIN }, (tx) =>
      this.#advance(tx, schedule, state, tick),
    );
  }

  /**
   * Marks the schedule as done up to now, so several missed ticks fire only once. False if another worker has changed
   * its state since `seen`.
   */
  async #advance(tx: Tx, schedule: Schedule, seen: ScheduleState | undefined, tick: Tick | null): Promise<boolean> {
    const project = this.#project.name;
    const { name } = schedule;
    if (JSON.stringify((await scheduleStates(tx, project)).get(name)) !== JSON.stringify(seen)) return false;
    const state = {
      timing: timingOf(schedule),
      doneUpToMs: this.#rt.clock.nowMs(),
      lastJob: tick?.job ?? seen?.lastJob ?? null,
    };
    await saveSchedule(tx, project, name, state);
    if (tick) {
      const { dueMs, ...fired } = tick;
      await writeAudit(this.#rt, tx, { project, id: PROJECT_CHAIN }, [
        { type: "schedule.tick", schedule: name, due: new Date(dueMs).toISOString(), ...fired },
      ]);
    }
    return true;
  }
}

function timingOf({ settings }: Schedule): string {
  return `${settings.cron} ${settings.timezone ?? ""}`;
}

/**
 * The request that `belay submit` would make for this schedule. `{date}` stands for today in the schedule's time zone.
 */
async function scheduledRequest(
  rt: Runtime,
  { name: project, root }: Project,
  { name, settings }: Schedule,
): Promise<JobRequest> {
  const given = withoutUnset(settings);
  const { command, prompt_file: file, tokens, time, cost, after } = given;
  // The Swedish form of a date is the ISO one.
  const today = new Date(rt.clock.nowMs()).toLocaleDateString("sv", { timeZone: given.timezone ?? rt.timeZone() });
  const dated = <Text extends string | undefined>(text: Text): Text => text?.replaceAll("{date}", today) as Text;
  const prompt = file === undefined ? (given.prompt ?? command?.join(" ")) : readIfPresent(resolve(root, file))?.trim();
  if (!prompt) throw new BelayError("bad_config", `Its \`prompt_file\`, ${file}, is missing or empty.`);
  const followed = after && ((await rt.store.read((tx) => scheduleStates(tx, project))).get(after)?.lastJob ?? after);
  return {
    target: command ? { program: command.map(dated), cwd: root } : { lane: given.agent ?? null },
    prompt: dated(prompt),
    title: dated(given.title ?? name),
    key: dated(given.key),
    after: followed ? [(await resolveJob(rt, project, followed)).id] : [],
    limits: withoutUnset({ tokens, time, cost }),
    idleMs: given.idle,
    role: given.role,
    model: given.model,
    sandbox: given.sandbox,
    onAsk: given.on_ask,
    checks: given.check?.map(dated),
    protect: given.protect,
    allowCheckChanges: given.allow_check_changes,
    review: given.review,
    needs: given.needs,
    noFallback: given.no_fallback,
    worktree: given.worktree,
    session: given.agent_session?.slice("tmux:".length),
    evidence: { artifacts: given.artifact?.map(dated), verify: dated(given.verify), expect: dated(given.expect) },
  };
}
