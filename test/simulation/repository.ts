import type { Change, Replayed, Step } from "../../src/host/landing/replay.ts";
import type { Destination } from "../../src/supervisor/landing/destination.ts";
import type { Process } from "./process.ts";
import type { World } from "./world.ts";

/** A commit adds one file. A tree is named by its files, in order. */
interface Commit {
  parent: string | null;
  file: string;
  /** The job whose work it is, or null for a person's. */
  job: string | null;
}

export const ROOT_COMMIT = "root";

/** Two jobs that add `same` conflict. `left` and `right` each pass the checks, but not together. */
export const FILES = ["own", "own", "own", "same", "same", "left", "right", "broken"] as const;

export function passes(files: readonly string[]): boolean {
  return !files.includes("broken") && !(files.includes("left") && files.includes("right"));
}

/** Stands in for git: a person's repository with one branch, `main`. */
export class Repository {
  readonly #world: World;
  readonly #commits = new Map<string, Commit>([[ROOT_COMMIT, { parent: null, file: "readme", job: null }]]);
  main = ROOT_COMMIT;

  constructor(world: World) {
    this.#world = world;
  }

  /** As in git, the same commit gets the same id. */
  commit(commit: Commit): string {
    const id = `${commit.parent}/${commit.job ?? commit.file}`;
    this.#commits.set(id, commit);
    return id;
  }

  /** Oldest first. */
  history(id: string): Commit[] {
    const commit = this.#commits.get(id) as Commit;
    return [...(commit.parent === null ? [] : this.history(commit.parent)), commit];
  }

  files(id: string): string[] {
    return this.history(id).map(({ file }) => file);
  }

  /** What a landing uses of git. Each use takes time, in which others act. */
  destinationOf(self: Process): Destination {
    const slowly =
      <A extends unknown[], R>(act: (...args: A) => R) =>
      async (...args: A): Promise<R> => {
        await self.turn();
        return act(...args);
      };
    const pathsBetween = (from: string, to: string): string[] =>
      this.files(to).filter((file) => !this.files(from).includes(file));
    const git = {
      run: slowly((_: string, revision: string) => this.files(revision.replace("^{tree}", "")).sort().join()),
      raw: slowly((...words: string[]) => {
        const [from = "", to = ""] = words.slice(-3);
        return pathsBetween(from, to)
          .map((path) => `${path}\0`)
          .join("");
      }),
    };
    const replayer = {
      git,
      replay: slowly((onto: string, change: Change) => this.#replay(onto, change)),
      write: slowly((onto: string, steps: readonly Step[], { tip }: Change) =>
        steps.length === 0 ? onto : this.commit({ ...(this.#commits.get(tip) as Commit), parent: onto }),
      ),
      pathsBetween: slowly(pathsBetween),
      isAncestor: slowly((commit: string, of: string) => `${of}/`.startsWith(`${commit}/`)),
    };
    const target = {
      name: "main",
      overlapWith: slowly(() => []),
      move: (before: string, after: string) => this.#move(self, before, after),
      finishMove: slowly(() => {}),
    };
    const tip = slowly(() => this.main);
    return { target, replayer, sandbox: [], tip, signs: async () => false } as unknown as Destination;
  }

  #replay(onto: string, { tip }: Change): Replayed {
    const { file, job } = this.#commits.get(tip) as Commit;
    const there = this.history(onto).find((each) => each.file === file);
    if (!there) return { type: "clean", steps: [{ tree: "", source: tip }] };
    return there.job === job ? { type: "clean", steps: [] } : { type: "conflict", paths: [file], tree: "" };
  }

  async #move(self: Process, before: string, after: string): Promise<boolean> {
    const world = this.#world;
    await self.turn();
    if (this.main !== before) {
      world.note(self, "finds that main has moved", "a landing loses a race");
      return false;
    }
    this.main = after;
    world.note(self, `moves main to ${after}`, "a landing moves main");
    if (!passes(this.files(after)))
      world.witness.broke("landings", `main was moved to ${after}, which fails its checks.`);
    world.faults.reach(self, ["main.moved"]);
    await self.turn();
    return true;
  }
}
