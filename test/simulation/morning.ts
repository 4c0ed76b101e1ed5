// Once the night's jobs have ended, two people land them at once while a third commits on main.
import type { Config } from "../../src/config/load.ts";
import type { Job, Worktree } from "../../src/core/job.ts";
import { branchStateOf, hasUnlandedWork } from "../../src/core/landing.ts";
import { jobsWithWorktree, listJobs, updateJob } from "../../src/store/jobs.ts";
import type { Candidate } from "../../src/supervisor/landing/candidates.ts";
import { Lander } from "../../src/supervisor/landing/land-together.ts";
import { recoverLandings } from "../../src/supervisor/landing/records.ts";
import type { Runtime } from "../../src/supervisor/runtime.ts";
import type { SimulatedLanding } from "./checks.ts";
import { LANDING_POINTS } from "./faults.ts";
import { type Fleet, PROJECT } from "./fleet.ts";
import type { Process } from "./process.ts";
import { FILES, passes, Repository, ROOT_COMMIT } from "./repository.ts";

const GIT_FOLDER = "/simulated/.git";

export class Morning {
  readonly #fleet: Fleet;
  readonly #repository: Repository;
  readonly #personsFiles: string[] = [];
  /** As with the real lock, a process that dies no longer holds it. */
  #lockHolder: Process | null = null;

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
    this.#repository = new Repository(fleet);
  }

  /** The night ran without git, so each job that is done gets its branch now. */
  async makeBranches(): Promise<void> {
    const { store } = this.#fleet.stage.rt;
    const jobs = await store.read((tx) => listJobs(tx, PROJECT, 100));
    for (const job of jobs.filter(({ status }) => status.state === "done")) {
      const kind = this.#fleet.random.pick(FILES);
      const commit = this.#repository.commit({
        parent: ROOT_COMMIT,
        file: kind === "own" ? job.id : kind,
        job: job.id,
      });
      const worktree: Worktree = {
        gitFolder: GIT_FOLDER,
        source: job.workspace,
        path: job.workspace,
        branch: `belay/${job.id}`,
        follows: null,
        base: ROOT_COMMIT,
        commit,
        removed: false,
      };
      await store.write(job, (tx) => updateJob(tx, { ...job, worktree }));
    }
  }

  play(): Promise<unknown> {
    const { random, faults } = this.#fleet;
    faults.arm(LANDING_POINTS, 1, 2);
    const landings = random.some(1, 2, () => this.#fleet.persist("land", "a", (rt, self) => this.#land(rt, self)));
    return Promise.all([...landings, ...random.some(0, 2, (index) => this.#commitByHand(`by-hand-${index}`))]);
  }

  /** Holds main against the store. */
  async check(): Promise<void> {
    const { witness, stage } = this.#fleet;
    const history = this.#repository.history(this.#repository.main);
    const files = history.map(({ file }) => file);
    for (const file of this.#personsFiles)
      if (!files.includes(file)) witness.broke("landings", `A person's commit of ${file} is no longer on main.`);
    for (const { id, worktree } of await stage.rt.store.read((tx) => jobsWithWorktree(tx, PROJECT))) {
      const times = history.filter(({ job }) => job === id).length;
      const state = branchStateOf(worktree as Worktree);
      if (times !== (state === "landed" ? 1 : 0))
        witness.broke("landings", `Job ${id} is ${state}, and is on main ${times} times.`);
      const file = this.#repository.files(worktree?.commit ?? "").at(-1) ?? "";
      if (!files.includes(file) && passes([...files, file]))
        witness.broke("landings", `Job ${id} was left out, though it neither conflicts nor fails.`);
    }
  }

  async #commitByHand(file: string): Promise<void> {
    const { timeline, random } = this.#fleet;
    await timeline.wait(random.int(0, 4000));
    this.#repository.main = this.#repository.commit({ parent: this.#repository.main, file, job: null });
    this.#personsFiles.push(file);
  }

  async #land(rt: Runtime, self: Process): Promise<void> {
    while (this.#lockHolder?.isAlive) await self.turn(1000);
    this.#lockHolder = self;
    const destination = this.#repository.destinationOf(self);
    const recovered = await recoverLandings(rt, PROJECT, GIT_FOLDER, destination);
    if (recovered.length > 0) this.#fleet.note(self, `finds that ${recovered} had landed`, "a landing is recovered");

    const jobs = await rt.store.read((tx) => jobsWithWorktree(tx, PROJECT));
    const lander = new Lander(this.#contextOf(rt, self), destination, { squash: false, by: self.name, earlier: [] });
    await lander.land(jobs.filter(hasUnlandedWork).map(candidateOf));
    for (const { id, outcome } of lander.results.values())
      this.#fleet.note(self, `reports ${id} as ${outcome}`, `a landing ends with ${outcome}`);
  }

  #contextOf(rt: Runtime, self: Process): SimulatedLanding {
    const { random, faults, stage } = this.#fleet;
    return {
      rt,
      project: PROJECT,
      config: stage.configs[0] as Config,
      signal: new AbortController().signal,
      say: (text) => this.#fleet.note(self, text),
      passes: async (commit) => {
        faults.reach(self, ["main.checking"]);
        await self.turn(random.int(200, 2000));
        return passes(this.#repository.files(commit));
      },
    };
  }
}

function candidateOf(job: Job): Candidate {
  const worktree = job.worktree as Worktree;
  const change = { tip: worktree.commit ?? "", excluded: [ROOT_COMMIT], message: job.title };
  return {
    job,
    worktree,
    gitFolder: GIT_FOLDER,
    checkout: job.workspace,
    into: "main",
    change,
    needs: [],
    stuck: null,
  };
}
