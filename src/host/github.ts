// GitHub, through the person's own `gh` and its login.
import { BelayError } from "../core/errors.ts";
import { type JsonObject, objectOf, objectsOf, parseObject } from "../core/json.ts";
import type { Env } from "../core/machine.ts";
import { oneLine } from "../core/text.ts";
import { LOCATORS } from "./git.ts";
import { runBriefly } from "./processes/run.ts";

export interface PullRequestText {
  title: string;
  body: string;
}

export interface Remark {
  author: string;
  body: string;
  /** A file and line, for a comment on the code. */
  place: string | null;
  /** Its author owns the repository or has been let into it. Anybody may comment on a public one. */
  isTrusted: boolean;
}

export interface Feedback {
  remarks: Remark[];
  failedChecks: { name: string; url: string }[];
}

const FAILED = ["FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE", "ACTION_REQUIRED"];
const TRUSTED = ["OWNER", "MEMBER", "COLLABORATOR"];

/** `gh pr view` does not say which comments are resolved. */
const THREADS = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(last: 100) { nodes { isResolved path line
      comments(first: 50) { nodes { body authorAssociation author { login } } } } } } } }`;

export class GitHub {
  readonly #folder: string;
  readonly #env: Env;

  constructor(folder: string, env: Env) {
    this.#folder = folder;
    this.#env = env;
  }

  async issue(number: string): Promise<PullRequestText & { url: string }> {
    const { title, body, url } = await this.#json(["issue", "view", number, "--json", "title,body,url"]);
    return { title: String(title), body: String(body ?? ""), url: String(url) };
  }

  /** The address of a pull request from this branch, open or not. */
  async findPullRequest(branch: string): Promise<string | null> {
    const listed = await this.#run(["pr", "list", "--head", branch, "--state", "all", "--json", "url"]);
    const [first] = objectsOf(parseObject(`{"list":${listed}}`)?.list);
    return first ? String(first.url) : null;
  }

  /** Returns its address. */
  async createPullRequest(branch: string, base: string, { title, body }: PullRequestText): Promise<string> {
    const printed = await this.#run(
      ["pr", "create", "--head", branch, "--base", base, `--title=${title}`, "--body-file", "-"],
      body,
    );
    return printed.trim().split("\n").at(-1) ?? "";
  }

  async editPullRequest(url: string, { body }: PullRequestText): Promise<void> {
    await this.#run(["pr", "edit", url, "--body-file", "-"], body);
  }

  async feedbackOn(url: string): Promise<Feedback> {
    const { host, pathname } = new URL(url);
    const [, owner, name, , number] = pathname.split("/");
    const view = await this.#json(["pr", "view", url, "--json", "latestReviews,statusCheckRollup"]);
    const fields = ["-f", `query=${THREADS}`, "-f", `owner=${owner}`, "-f", `name=${name}`, "-F", `number=${number}`];
    const { data } = await this.#json(["api", "graphql", "--hostname", host, ...fields]);
    const threads = nodesOf(objectOf(objectOf(objectOf(data).repository).pullRequest).reviewThreads);

    const reviews = objectsOf(view.latestReviews).filter(
      ({ state, body }) => body && state !== "APPROVED" && state !== "DISMISSED",
    );
    const comments = threads
      .filter(({ isResolved }) => !isResolved)
      .flatMap(({ path, line, comments }) =>
        nodesOf(comments).map((each) => remarkOf(each, line ? `${path}:${line}` : String(path))),
      );
    const failed = objectsOf(view.statusCheckRollup).filter(({ conclusion, state }) =>
      FAILED.includes(String(conclusion ?? state)),
    );
    return {
      remarks: [...reviews.map((each) => remarkOf(each, null)), ...comments],
      failedChecks: failed.map((each) => ({
        name: String(each.name ?? each.context),
        url: String(each.detailsUrl ?? each.targetUrl ?? ""),
      })),
    };
  }

  async #json(args: readonly string[]): Promise<JsonObject> {
    const parsed = parseObject(await this.#run(args));
    if (parsed) return parsed;
    throw new BelayError("git_failed", `\`gh ${args.slice(0, 2).join(" ")}\` did not print JSON. Upgrade gh.`);
  }

  async #run(args: readonly string[], input = ""): Promise<string> {
    const env = {
      ...this.#env,
      ...LOCATORS,
      GH_PROMPT_DISABLED: "1",
      NO_COLOR: "1",
      CLICOLOR_FORCE: undefined,
      GH_FORCE_TTY: undefined,
    };
    const ran = await runBriefly(["gh", ...args], { env, cwd: this.#folder, input });
    if (ran?.ok) return ran.stdout;
    if (!ran)
      throw new BelayError(
        "git_failed",
        "This needs GitHub's `gh`, which is not on PATH. Install it, and run `gh auth login`.",
      );
    throw new BelayError("git_failed", `\`gh ${args.slice(0, 2).join(" ")}\` failed: ${oneLine(ran.stderr, 400)}`);
  }
}

function nodesOf(connection: unknown): JsonObject[] {
  return objectsOf(objectOf(connection).nodes);
}

function remarkOf({ author, body, authorAssociation }: JsonObject, place: string | null): Remark {
  const isTrusted = TRUSTED.includes(String(authorAssociation));
  return { author: String(objectOf(author).login ?? "somebody"), body: String(body), place, isTrusted };
}
