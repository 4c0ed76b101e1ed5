import { relative } from "node:path";
import { lineage } from "../../core/edits.ts";
import { BelayError } from "../../core/errors.ts";
import { type GitProcess, startGit } from "./git.ts";
import { joinRecords } from "./names.ts";
import { type Repository, trackedDespiteRules } from "./repository.ts";
import type { Shadow } from "./shadow.ts";

/** `tracked`: a rule ignores the path, but the repository tracks it or something beneath it. */
export type Standing = "ordinary" | "tracked" | "ignored";

const CHECK_IGNORE = ["check-ignore", "--no-index", "--verbose", "--non-matching", "-z", "--stdin"];

/** Git answers each path with the rule's file, its line, the pattern and the path. */
const ANSWER_FIELDS = 4;

/** Puts paths, one at a time, to the ignore rules of one working tree. Git starts with the first question. */
export class Matcher {
  readonly #shadow: Shadow;
  readonly #top: string;
  readonly #repository: Repository | undefined;
  #tracked: ReadonlySet<string> | undefined;
  #running: (GitProcess & { output: AsyncIterator<Buffer> }) | undefined;

  constructor(shadow: Shadow, repository?: Repository) {
    this.#shadow = shadow;
    this.#top = repository?.top ?? shadow.workspace;
    this.#repository = repository;
  }

  async standingOf(absolute: string): Promise<Standing> {
    const path = relative(this.#top, absolute);
    const pattern = await this.#patternFor(path);
    if (!pattern || pattern.startsWith("!")) return "ordinary";
    if (!this.#repository) return "ignored";
    this.#tracked ??= new Set((await trackedDespiteRules(this.#shadow, this.#repository)).flatMap(lineage));
    return this.#tracked.has(path) ? "tracked" : "ignored";
  }

  async close(): Promise<void> {
    this.#running?.child.stdin.end();
    await this.#running?.output.return?.();
    await this.#running?.ended;
  }

  async #patternFor(path: string): Promise<string | undefined> {
    if (!this.#running) {
      const config = this.#repository ? [`core.excludesFile=${this.#repository.excludeFile}`] : [];
      const started = startGit(this.#shadow, CHECK_IGNORE, { workTree: this.#top, config });
      this.#running = { ...started, output: started.child.stdout[Symbol.asyncIterator]() };
    }
    const { child, output, ended } = this.#running;
    // The prefix keeps a leading colon from being read as pathspec magic.
    child.stdin.write(joinRecords([`./${path}`]));
    let answer = "";
    while (answer.split("\0").length <= ANSWER_FIELDS) {
      const chunk = await output.next();
      if (chunk.done) throw (await ended) ?? new BelayError("snapshot_failed", "git ended early; try again.");
      answer += chunk.value.toString("latin1");
    }
    return answer.split("\0")[2];
  }
}
