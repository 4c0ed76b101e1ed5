// Lands jobs on one target: replay them, check the result, and only then move the target.
import { BelayError } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import { type LandingResult, resultOf } from "../../core/landing.ts";
import { listOf } from "../../core/text.ts";
import type { Candidate } from "./candidates.ts";
import { type CheckFailure, checkCommit, checksOf, type LandingContext, stopIfCalledOff } from "./check-commit.ts";
import type { Destination } from "./destination.ts";
import { noteFailure, noteLanded, noteMoving } from "./records.ts";
import { type Layer, overlapResult, type Stack, stackUp } from "./stack.ts";

const MAX_RACES = 5;

export class Lander {
  readonly results = new Map<string, LandingResult>();
  readonly #context: LandingContext;
  readonly #destination: Destination;
  readonly #squash: boolean;
  readonly #by: string;
  /** Their own checks must go on passing as others land. */
  readonly #landed: Job[] = [];
  /** The same holds for these, which an earlier landing took. So landing twice gives the same answer. */
  #earlier: readonly Job[];
  /** By tree and checks. When the first half of a failed batch has landed, the second is known to fail on top of it. */
  readonly #checked = new Map<string, CheckFailure | null>();
  #races = 0;

  constructor(
    context: LandingContext,
    destination: Destination,
    options: { squash: boolean; by: string; earlier: readonly Job[] },
  ) {
    this.#earlier = options.earlier;
    this.#context = context;
    this.#destination = destination;
    this.#squash = options.squash;
    this.#by = options.by;
  }

  /** Tries them all together, and each half in turn if that fails. `alreadyThere` landed before this began. */
  async land(candidates: readonly Candidate[], alreadyThere: readonly string[] = []): Promise<void> {
    if (candidates.length === 0) return;
    const { target, replayer } = this.#destination;
    const onto = await this.#destination.tip();
    const landed = new Set([...alreadyThere, ...this.#landed.map(({ id }) => id)]);
    const blockedAmong = (paths: readonly string[]): Promise<string[]> => target.overlapWith(paths);
    const stack = await stackUp(replayer, onto, candidates, { squash: this.#squash, landed, blockedAmong });
    const changing = stack.layers.filter(({ steps }) => steps.length > 0).map(({ candidate }) => candidate);
    const failure = changing.length > 0 ? await this.#check(stack.top, changing) : null;
    if (!failure) {
      if (await this.#move(onto, stack)) return;
      return this.land(
        candidates.filter(({ job }) => this.results.get(job.id)?.outcome !== "overlaps"),
        alreadyThere,
      );
    }

    const [culprit] = changing;
    if (culprit && changing.length === 1) {
      if (!(await this.#blame(culprit, failure, onto))) return this.land(candidates, alreadyThere);
      // A job that conflicted only with the culprit may land now.
      return this.land(
        candidates.filter((each) => each !== culprit),
        alreadyThere,
      );
    }
    const middle = candidates.indexOf(changing[Math.ceil(changing.length / 2)] as Candidate);
    await this.land(candidates.slice(0, middle), alreadyThere);
    await this.land(candidates.slice(middle), alreadyThere);
  }

  async #check(commit: string, candidates: readonly Candidate[], what?: string): Promise<CheckFailure | null> {
    const { target, replayer } = this.#destination;
    const jobs = [...candidates.map(({ job }) => job), ...this.#landed, ...this.#earlier] as [Job, ...Job[]];
    const checks = checksOf(this.#context.config, jobs).map(({ folder, command }) => `${folder}\n${command}`);
    const key = JSON.stringify([await replayer.git.run("rev-parse", `${commit}^{tree}`), checks.sort()]);
    if (!this.#checked.has(key)) {
      const ids = listOf(
        candidates.map(({ job }) => job.id),
        10,
      );
      if (checks.length > 0) this.#context.say(`Checking ${what ?? `${target.name} with ${ids}`}.`);
      this.#checked.set(key, await checkCommit(this.#context, commit, jobs));
    }
    return this.#checked.get(key) ?? null;
  }

  /** False if the fault lay with an earlier job's own check, which the target has since outgrown. That check is dropped. */
  async #blame(culprit: Candidate, { outcome, reason, output, command }: CheckFailure, onto: string): Promise<boolean> {
    const { job, into, change } = culprit;
    // Once something has landed, the target is known to pass.
    const alone = this.#landed.length > 0 ? null : await this.#check(onto, [culprit], `${into} alone`);
    const failsWithout = alone?.outcome === outcome && alone.command === command;
    const outgrown = this.#earlier.filter(({ policy }) => policy.checks.some((check) => check.command === command));
    if (failsWithout && outgrown.length > 0) {
      this.#earlier = this.#earlier.filter((each) => !outgrown.includes(each));
      return false;
    }
    const whole = `On top of ${into}: ${reason}${failsWithout ? ` It also fails on ${into} without this job.` : ""}`;
    this.results.set(job.id, resultOf(job.id, outcome, whole, { into, output, fails_without: failsWithout }));
    await noteFailure(this.#context.rt, job, failsWithout ? undefined : { tip: change.tip, reason: whole });
    return true;
  }

  /** False if the target or its checkout has changed during the checks, so that the jobs must be tried again. */
  async #move(onto: string, stack: Stack): Promise<boolean> {
    const { rt, signal, say } = this.#context;
    const { target } = this.#destination;
    const layers = await this.#signed(onto, stack.layers);
    if (await this.#noteOverlaps(layers)) return false;
    const landingOf = ({ candidate, before, after }: Layer) => ({
      into: target.name,
      tip: candidate.change.tip,
      before,
      after,
    });
    const top = layers.at(-1)?.after ?? onto;
    for (const layer of layers) if (layer.steps.length > 0) await noteMoving(rt, layer.candidate.job, landingOf(layer));
    stopIfCalledOff(signal);
    if (top !== onto && !(await target.move(onto, top))) {
      if (++this.#races > MAX_RACES)
        throw new BelayError(
          "refused",
          `${target.name} keeps moving while its checks run. Land again when it is quiet.`,
        );
      say(`${target.name} has moved meanwhile, so the jobs are replayed again.`);
      return false;
    }

    for (const layer of layers) {
      const { job, into } = layer.candidate;
      await noteLanded(rt, job, landingOf(layer), this.#by);
      const isNew = layer.steps.length > 0;
      const reason = isNew
        ? `It is on ${into} as ${layer.after.slice(0, 8)}.`
        : `${into} already had all of its changes.`;
      this.results.set(job.id, resultOf(job.id, "landed", reason, { into, commit: layer.after }));
      this.#landed.push(job);
    }
    for (const result of stack.leftOut) this.results.set(result.id, result);
    return true;
  }

  /** Signing may ask for a passphrase, so it waits until the checks have passed. The files stay the same. */
  async #signed(onto: string, layers: readonly Layer[]): Promise<readonly Layer[]> {
    if (!(await this.#destination.signs())) return layers;
    const signed: Layer[] = [];
    for (const layer of layers) {
      const before = signed.at(-1)?.after ?? onto;
      signed.push({
        ...layer,
        before,
        after: await this.#destination.replayer.write(before, layer.steps, layer.candidate.change, true),
      });
    }
    return signed;
  }

  /** The person may have edited a file while the checks ran. */
  async #noteOverlaps(layers: readonly Layer[]): Promise<boolean> {
    const { target, replayer } = this.#destination;
    const [first, last] = [layers[0], layers.at(-1)];
    const edited = new Set(
      first && last ? await target.overlapWith(await replayer.pathsBetween(first.before, last.after)) : [],
    );
    for (const { candidate, before, after } of edited.size > 0 ? layers : []) {
      const files = (await replayer.pathsBetween(before, after)).filter((path) => edited.has(path));
      if (files.length > 0)
        this.results.set(candidate.job.id, { ...overlapResult(candidate.job.id, files), into: target.name });
    }
    return edited.size > 0;
  }
}
