import { makePrivateFolder } from "../../files.ts";
import { type GitProcess, git, gitUpTo, startGit } from "../git.ts";
import { splitRecords } from "../names.ts";
import type { Repository } from "../repository.ts";
import type { Shadow } from "../shadow.ts";

/**
 * Runs git in one of the user's repositories, whose settings a job may have written. Its working tree is an empty
 * folder, so that git has no file to run a filter on.
 */
export class RepositoryGit {
  readonly shadow: Shadow;
  readonly repository: Repository;
  readonly #options: { gitDir: string; workTree: string };

  constructor(shadow: Shadow, repository: Repository, workTree = shadow.file("empty")) {
    makePrivateFolder(workTree);
    this.shadow = shadow;
    this.repository = repository;
    this.#options = { gitDir: repository.gitDir, workTree };
  }

  async run(args: readonly string[], input?: string | Buffer): Promise<string> {
    return (await git(this.shadow, args, { ...this.#options, input })).toString();
  }

  async lines(args: readonly string[], input?: string | Buffer): Promise<string[]> {
    return (await this.run(args, input)).split("\n").filter(Boolean);
  }

  /** For a command with `-z`. */
  async records(args: readonly string[], input?: string | Buffer): Promise<string[]> {
    return splitRecords(await git(this.shadow, args, { ...this.#options, input }));
  }

  succeeds(args: readonly string[], input?: string): Promise<boolean> {
    return this.run(args, input).then(
      () => true,
      () => false,
    );
  }

  upTo(maxBytes: number, args: readonly string[], input: string): Promise<Buffer> {
    return gitUpTo(this.shadow, args, { ...this.#options, input }, maxBytes);
  }

  start(args: readonly string[]): GitProcess {
    return startGit(this.shadow, args, this.#options);
  }
}

export function asLines(items: Iterable<string>): string {
  return [...items].map((item) => `${item}\n`).join("");
}
