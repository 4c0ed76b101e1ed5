// Runs the commands that a call was allowed to run outside the sandbox, each at most once.
import { constants } from "node:os";
import { basename, delimiter, isAbsolute } from "node:path";
import type { Env } from "../../core/machine.ts";
import { below } from "../../core/paths.ts";
import { remoteCommandOf } from "../../core/sandbox/git-commands.ts";
import type { OutsideCommand } from "../../core/sandbox/needs.ts";
import { isExpansionOf } from "../../core/sandbox/rewrite.ts";
import { isKnown, isLiteral } from "../../core/shell/text.ts";
import { shellLine } from "../../core/text.ts";
import { runCapturing } from "../../host/processes/capture.ts";
import { realPath } from "../../host/real-path.ts";
import { expandIfHidden } from "../../host/sandbox/hidden-globs.ts";
import { type Output, type OutsideRequest, OutsideServer, type Reply } from "../../host/sandbox/outside-server.ts";
import type { Runtime } from "../runtime.ts";
import { type GitContext, type Run, runRemoteCommand, runWithStandIn } from "./remote-git.ts";

export interface Grant {
  /** The call that it belongs to. */
  call: string;
  /** What the command may turn out to be. There are several for a command in a loop. */
  commands: OutsideCommand[];
  /** Asked just before it runs, with its real arguments. It returns why it must not run after all. */
  recheck(command: OutsideCommand, argv: readonly string[], cwd: string): Promise<string | null>;
  /** Called after a git command has fetched. It throws if the call must not go on. */
  onFetched?(): Promise<void>;
}

interface OutsideContext {
  rt: Runtime;
  folder: string;
  workspace: string;
  git(): Promise<GitContext>;
  /** Called with the command, before it runs and after. */
  onStart(line: string): Promise<unknown>;
  onEnd(): Promise<unknown>;
}

export class OutsideCommands {
  readonly #context: OutsideContext;
  readonly #server: OutsideServer;
  readonly #grants = new Map<string, Grant>();

  constructor(context: OutsideContext) {
    this.#context = context;
    this.#server = new OutsideServer(context.folder, (request, output) => this.#serve(request, output));
  }

  /** Returns the words to put before the command. */
  grant(grant: Grant): string[] {
    const id = this.#context.rt.randomHex(8) + (grant.commands.some(({ hasInput }) => hasInput) ? "+" : "");
    this.#grants.set(id, grant);
    return this.#server.clientWords(id);
  }

  withdraw(call: string): void {
    for (const [id, grant] of this.#grants) if (grant.call === call) this.#grants.delete(id);
    if (this.#grants.size === 0) this.#server.rest();
  }

  close(): Promise<void> {
    this.#grants.clear();
    return this.#server.close();
  }

  async #serve(request: OutsideRequest, output: Output): Promise<Reply> {
    const { argv, cwd } = request;
    const grant = this.#grants.get(request.grant);
    const isInFolder = (folder: string): boolean => !isKnown(folder) || realPath(folder) === cwd;
    const command = grant?.commands.find(
      ({ words, folders }) => isExpansionOf(argv, words) && folders.some(isInFolder),
    );
    if (!grant || !command) return "inside";
    // A read may be repeated, as in a loop that waits for a build.
    if (command.ground.type !== "read") grant.commands.splice(grant.commands.indexOf(command), 1);
    const refusal = await grant.recheck(command, argv, cwd);
    if (refusal) throw new Error(refusal);
    try {
      return await this.#run(grant, command, request, output);
    } finally {
      await this.#context.onEnd();
    }
  }

  async #run(
    grant: Grant,
    command: OutsideCommand,
    { argv, cwd, env: theirs, input }: OutsideRequest,
    output: Output,
  ): Promise<Reply> {
    const variables = [...command.variables].map(([name, value]) => [name, isLiteral(value) ? value : theirs[name]]);
    const given = await this.#context.git();
    const { PATH } = given.outsideEnv;
    const path = command.runsCode ? PATH : this.#withoutWorkspace(PATH);
    const git = { ...given, outsideEnv: { ...given.outsideEnv, PATH: path, ...Object.fromEntries(variables) } };
    let hasStarted = false;
    let signal: string | null = null;
    const run: Run = async (words, folder, env) => {
      if (!hasStarted) await this.#context.onStart(shellLine(argv));
      hasStarted = true;
      // Through a shell, which also knows `kill`, and says so when a program is missing.
      const line = ["/bin/sh", "-c", words[0] === "kill" ? '"$@"' : 'exec "$@"', "sh", ...words];
      const stdin = command.hasInput ? input : "";
      const { exit } = await runCapturing(line, { cwd: folder, env: { ...env, PWD: folder }, stdin, ...output });
      signal = exit.signal;
      return exit.code ?? 128 + (constants.signals[exit.signal as NodeJS.Signals] ?? 0);
    };
    const remote = remoteCommandOf(argv);
    const isApproved = command.ground.type === "approval";
    const expanded = argv.flatMap((arg) => (command.words.includes(arg) ? expandIfHidden(arg, git.mounts) : arg));
    const runPlain = (env: Env): Promise<number> => run(expanded, cwd, env);
    const code = await (remote
      ? runRemoteCommand(git, remote, { cwd, isApproved, run, onFetched: async () => grant.onFetched?.() })
      : usesStandIn(argv)
        ? runWithStandIn(git, cwd, runPlain)
        : runPlain(git.outsideEnv));
    return signal ? { signal } : code;
  }

  /** The job could have put a `gh` of its own in `node_modules/.bin`. */
  #withoutWorkspace(path: string | undefined): string | undefined {
    const workspace = realPath(this.#context.workspace);
    const isSafe = (folder: string): boolean => isAbsolute(folder) && below(workspace, realPath(folder)) === null;
    return path?.split(delimiter).filter(isSafe).join(delimiter);
  }
}

/** The commands that check something out need the real repository, and so need an approval. */
function usesStandIn([program = "", ...args]: readonly string[]): boolean {
  return /^(gh|glab)$/.test(basename(program)) && !/^(checkout|clone|sync)$/.test(args[1] ?? "");
}
