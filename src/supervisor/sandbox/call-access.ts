// Makes what the guard has allowed work in the sandbox. For the length of one call it opens the hosts, ports and files
// that the call names, and lets the commands that need it run outside.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { callKey } from "../../core/calls.ts";
import type { EffectAction, ProgramPayload } from "../../core/effect.ts";
import { messageOf } from "../../core/errors.ts";
import type { Call } from "../../core/events.ts";
import type { Replacement, Ruling } from "../../core/guard-response.ts";
import type { Job } from "../../core/job.ts";
import type { Env } from "../../core/machine.ts";
import { judge, type PathPolicy, type Rule } from "../../core/risk/judge.ts";
import type { Role } from "../../core/roles.ts";
import type { WriteStyle } from "../../core/sandbox/agent-needs.ts";
import { remoteCommandOf } from "../../core/sandbox/git-commands.ts";
import { isHidden, isWritable, type Mount } from "../../core/sandbox/mounts.ts";
import { type CallNeeds, needsOf, type OutsideCommand, programOf, type SandboxView } from "../../core/sandbox/needs.ts";
import { insertWords, keyOfPlace, withOriginals } from "../../core/sandbox/rewrite.ts";
import type { SandboxReport } from "../../core/sandbox/settings.ts";
import { settingsToAdmit } from "../../core/sandbox/wording.ts";
import { startsBackgroundWork } from "../../core/shell/parse.ts";
import { display } from "../../core/shell/text.ts";
import { listOf, shellLine } from "../../core/text.ts";
import { makePrivateFolder } from "../../host/files.ts";
import { findProgram } from "../../host/processes/find.ts";
import { realPath } from "../../host/real-path.ts";
import { keepDraft, openFile } from "../../host/sandbox/open-files.ts";
import { checkoutAround, checkoutOf, topOf } from "../../host/worktrees/clone.ts";
import type { Runtime } from "../runtime.ts";
import type { Tracker } from "../workspace/tracker.ts";
import { type Concern, concernOf } from "./concerns.ts";
import { OutsideCommands } from "./outside-commands.ts";
import { changedRemotes, type GitContext } from "./remote-git.ts";
import type { Sandbox } from "./sandbox.ts";
import type { WorkspaceGit } from "./workspace-git.ts";

/** For this long after a command went into the background, it may be a server that is about to listen. */
const STARTING_MS = 60_000;

export interface AccessContext {
  rt: Runtime;
  job: Job;
  role: Role;
  pathPolicy: PathPolicy;
  tracker: Tracker;
  sandbox: Sandbox;
  git: WorkspaceGit;
  report: Pick<SandboxReport, "sinceMs" | "remotes">;
  /** Those of the agent's launch. */
  mounts: readonly Mount[];
  writeStyle: WriteStyle;
  /** A folder that the agent's commands can write. */
  sharedFolder: string;
  /** What the job's commands get in the sandbox, and what they get outside. */
  insideEnv: Env;
  outsideEnv: Env;
  notice(text: string): void;
}

/** What a call needs, once it has been looked at. */
export interface Review {
  needs: CallNeeds;
  rules: readonly Rule[];
  /** The guard's ruling, or a question where the call needs more than it may have unasked. */
  ruling: Ruling;
  /** The call as an approver sees it. */
  shown: Call;
}

interface EffectReview {
  ruling: Ruling;
  /** Gives the words that go before the program. There are none if it stays inside. */
  grant(isApproved: boolean): string[];
}

export class CallAccess {
  readonly #context: AccessContext;
  readonly #view: SandboxView;
  readonly #outside: OutsideCommands;
  /** By call: what closes the files that were opened for it. */
  readonly #opened = new Map<string, (() => Promise<void>)[]>();
  /** What the agent wrote, by the line or the path that it was given instead. */
  readonly #originals = new Map<string, string>();
  /** What the agent has yet to be told of its drafts. */
  readonly #failures: string[] = [];
  #backgroundAtMs = Number.NEGATIVE_INFINITY;

  constructor(context: AccessContext) {
    const { rt, job, sandbox, mounts } = context;
    this.#context = context;
    this.#view = {
      isWritable: (path) => isWritable(mounts, path),
      isHidden: (path) => isHidden(mounts, path),
      isAgentsOwn: !sandbox.isOn,
      isInstalled: (program) => findProgram(program, context.outsideEnv, job.workspace) !== undefined,
    };
    this.#outside = new OutsideCommands({
      rt,
      folder: join(context.sharedFolder, `.outside-${rt.randomHex(4)}`),
      workspace: job.worktree?.path ?? job.workspace,
      git: () => this.#gitContext(),
      onStart: async (line) => context.notice(`Running outside the sandbox: ${display(line)}`),
      onEnd: async () => {
        // It may have changed the home folder, or started a database.
        await sandbox.showNew();
        const namespaces = await sandbox.namespaces();
        if (namespaces) await sandbox.network?.update(namespaces);
      },
    });
  }

  /** `rules` are those that gave the ruling, with any waivers. */
  async review(call: Call, ruling: Ruling, rules: readonly Rule[]): Promise<Review> {
    const { role, pathPolicy } = this.#context;
    if (ruling.verdict === "deny") return { needs: NOTHING, rules, ruling, shown: call };
    const found = needsOf(call, { role, rules, pathPolicy }, this.#view);
    const refusal = found.movesTree ? this.#whyTreeCannotMove() : null;
    if (refusal) return { needs: NOTHING, rules, ruling: { ...ruling, verdict: "deny", reason: refusal }, shown: call };
    return this.#weigh(call, ruling, found, rules);
  }

  /**
   * The program of an effect leaves whole, if the effect is approved or a rule allows it. An effect that calls itself
   * harmless needs neither, and so leaves only if its program would. Null for an effect that is a function.
   */
  async reviewEffect(action: EffectAction, judged: Ruling, rules: readonly Rule[]): Promise<EffectReview | null> {
    if (action.cwd === undefined || judged.verdict === "deny") return null;
    const { cwd, grade, id } = action;
    const { argv } = action.payload as ProgramPayload;
    const call: Call = { tool: "shell", kind: "shell", command: shellLine(argv), paths: [], cwd };
    // Inside, a missing program is known to have done nothing.
    if (!findProgram(argv[0] ?? "", this.#context.outsideEnv, cwd)) return null;
    const whole = programOf(call, argv, this.#context.pathPolicy);
    const own = await this.review(call, judged, rules);
    const leaves = grade !== "R0" || own.needs.commands.length > 0;
    const { ruling } = leaves ? await this.#weigh(call, own.ruling, { ...NOTHING, commands: [whole] }, rules) : own;
    const command: OutsideCommand = { ...whole, hasInput: true, variables: new Map([["BELAY_ACTION_ID", id]]) };
    const grant = (isApproved: boolean): string[] => {
      const ground = isApproved ? ({ type: "approval" } as const) : whole.ground;
      const granted = { call: `effect ${id}`, commands: [{ ...command, ground }], recheck: async () => null };
      return leaves || isApproved ? this.#outside.grant(granted) : [];
    };
    return { ruling, grant };
  }

  /** Call once the call is allowed. */
  async open(call: Call, review: Review): Promise<Replacement> {
    const { rt, sandbox, mounts, writeStyle, git } = this.#context;
    const { files, addresses, commands, movesTree } = review.needs;
    const goesOn = call.inBackground || startsBackgroundWork(call.command ?? "");
    // No result says when such a command ends, so what it needs stays open.
    const key = goesOn ? `background ${rt.randomHex(4)}` : callKey(call);
    if (goesOn) this.#backgroundAtMs = rt.clock.nowMs();
    if (files.length + addresses.length + commands.length === 0 && !movesTree) return {};

    const closers = this.#opened.get(key) ?? [];
    this.#opened.set(key, closers);
    if (movesTree) closers.push(await git.passOverFrozen());
    const namespaces = await sandbox.namespaces();
    if (namespaces) {
      const mayBeStarting = rt.clock.nowMs() - this.#backgroundAtMs < STARTING_MS;
      await sandbox.network?.open(namespaces, key, addresses, mayBeStarting);
      const style = call.kind === "shell" ? "inPlace" : writeStyle;
      const created = files.find(({ path, writes }) => writes && !existsSync(path));
      if (created && style === "readFirst") return { path: this.#draftOf(created.path, closers) };
      for (const file of files) {
        // If a file cannot be opened, the call fails on it, and says so itself.
        const close = await openFile(file, { mounts, namespaces, style, sandbox }).catch(() => null);
        if (close) closers.push(close);
      }
    }
    if (commands.length === 0 || call.command === undefined) return {};
    const places = [...new Set(commands.map(({ place }) => keyOfPlace(place)))];
    const insertions = places.map((each) => {
      const there = commands.filter(({ place }) => keyOfPlace(place) === each);
      return { place: (there[0] as OutsideCommand).place, words: this.#grant(key, call, there, review) };
    });
    const line = withOriginals(
      insertWords(call.command, insertions),
      commands.map(({ words }) => words),
    );
    this.#originals.set(line, call.command);
    return { command: line };
  }

  /** Git would move HEAD, fail on the files outside, and leave them looking like edits for the next commit. */
  #whyTreeCannotMove(): string | null {
    const { job, mounts } = this.#context;
    const workspace = realPath(job.workspace);
    const top = checkoutAround(workspace);
    if (top === null || !isWritable(mounts, workspace) || isWritable(mounts, top)) return null;
    return `This git command may rewrite files anywhere in ${display(top)}, and the job can write only its own folder of that. Name paths, as in \`git stash -- .\`, or go on without it. A person can give the job a whole checkout with --worktree, or with \`sandbox: { write: [${display(top)}] }\`.`;
  }

  /** An empty file cannot be made for such an agent beforehand, so it writes the new file somewhere else. */
  #draftOf(path: string, closers: (() => Promise<void>)[]): string {
    const { rt, sandbox, notice } = this.#context;
    const draft = join(sandbox.scratch, `draft-${rt.randomHex(4)}-${basename(path)}`);
    this.#originals.set(draft, path);
    closers.push(async () => {
      try {
        keepDraft(draft, path);
      } catch (error) {
        this.#failures.push(`Belay: ${path} could not be written: ${messageOf(error)}`);
        notice(`${display(path)} could not be written: ${messageOf(error)}`);
      }
    });
    return draft;
  }

  /** Returns the words that go before the command. */
  #grant(key: string, call: Call, commands: readonly OutsideCommand[], review: Review): string[] {
    const isApproved = review.ruling.verdict === "ask";
    return this.#outside.grant({
      call: key,
      commands: commands.map((each) =>
        isApproved && each.ground.type !== "read" ? { ...each, ground: { type: "approval" } } : each,
      ),
      recheck: (command, argv, cwd) => this.#recheck(command, argv, cwd, review.rules),
      onFetched: () => this.#saveAgain(call, review),
    });
  }

  /** The commits that a call has just fetched may track files that are ignored here, which git replaces unasked. */
  async #saveAgain(call: Call, { rules, ruling }: Review): Promise<void> {
    const { role, pathPolicy, tracker } = this.#context;
    const { footprint } = judge(call, { role, rules, pathPolicy });
    if (footprint.targets.every(({ overwrites }) => !overwrites?.sources.length)) return;
    const { lost } = await tracker.save(footprint);
    if (lost.length === 0 || ruling.verdict === "ask") return;
    throw new Error(
      `The fetched commits would replace ${listOf(lost, 5)}, which no snapshot covers. Make the call again, so that a person can be asked.`,
    );
  }

  /** Hooks that follow a call show what it really used. */
  asWritten(call: Call): Call {
    const paths = call.paths.map((path) => this.#originals.get(path) ?? path);
    const command = this.#originals.get(call.command ?? "");
    return { ...call, paths, ...(command !== undefined && { command }) };
  }

  /** Call when these calls have ended. */
  async shut(keys: readonly string[]): Promise<void> {
    const { git, notice, sandbox } = this.#context;
    for (const key of keys) await this.#shut(key);
    if (keys.length === 0) return;
    for (const text of await git.check()) notice(text);
    await sandbox.showNew();
  }

  /** What the sandbox has refused since the last look, in words for the agent. */
  takeRefusals(): string[] {
    const hosts = this.#context.sandbox.network?.takeRefused() ?? [];
    return [...this.#failures.splice(0), ...(hosts.length > 0 ? [this.#refusalOf(hosts)] : [])];
  }

  #refusalOf(hosts: readonly string[]): string {
    this.#context.notice(`The sandbox refused ${listOf(hosts, 10)}.`);
    return `Belay: The sandbox refused a connection to ${listOf(hosts, 10)}, because no setting lists it and the call did not name it. A URL in your command is open while that command runs. If the project needs it for good, say in your answer that belay.yaml needs \`${settingsToAdmit(hosts)}\`.`;
  }

  async close(): Promise<void> {
    await this.#outside.close();
    for (const key of [...this.#opened.keys()]) await this.#shut(key);
  }

  async #shut(key: string): Promise<void> {
    const closers = this.#opened.get(key);
    if (!closers) return;
    this.#opened.delete(key);
    this.#outside.withdraw(key);
    this.#context.sandbox.network?.shut(key);
    for (const close of closers) await close();
  }

  /** Drops the commands that had better stay inside, and asks about those that may not leave unasked. */
  async #weigh(call: Call, ruling: Ruling, needs: CallNeeds, rules: readonly Rule[]): Promise<Review> {
    const commands: OutsideCommand[] = [];
    const doubts: { sentence: string; evidence?: Concern["evidence"] }[] = [];
    for (const given of needs.commands) {
      // A rule for a whole `bash -c …` allows what is inside it, but is no approval.
      const isUnasked = given.ground.type === "approval" && ruling.verdict !== "ask";
      const command: OutsideCommand = isUnasked ? { ...given, ground: { type: "rule", isOptional: false } } : given;
      const { ground, words } = command;
      const text = `\`${display(words.join(" "))}\``;
      if (ground.type === "need")
        doubts.push({ sentence: `${text} needs ${ground.needs}, so it would run outside the sandbox.` });
      const concern = ground.type === "read" || ground.type === "need" ? null : await this.#concernOf(command);
      if (ground.type === "rule" && ground.isOptional && (this.#isCheck(words) || (concern && !concern.isDirect)))
        continue;
      commands.push(command);
      if (ground.type === "approval" && !concern) continue;
      const sentence = `${text} would run outside the sandbox, and ${concern?.why.replace(/(?<!\.)$/, ".")}`;
      if (concern) doubts.push({ sentence, evidence: ground.type === "rule" ? concern.evidence : undefined });
    }
    const hidden = needs.files.filter((file) => file.isHidden).map(({ path }) => path);
    if (hidden.length > 0 && this.#isAllowedByDefault(call))
      doubts.push({ sentence: `The sandbox hides ${listOf(hidden, 5)}.` });

    const review = { needs: { ...needs, commands }, rules, ruling, shown: call };
    const sentences = [...new Set(doubts.map(({ sentence }) => sentence))];
    if (sentences.length === 0) return review;
    const reason = [...(ruling.verdict === "ask" ? [ruling.reason] : []), ...sentences].join(" ");
    const evidence = doubts.find((each) => each.evidence)?.evidence;
    return {
      ...review,
      ruling: { grade: ruling.grade === "R0" ? "R1" : ruling.grade, verdict: "ask", reason },
      shown: evidence ? { ...call, input: { ...(call.input as object), ...evidence } } : call,
    };
  }

  async #concernOf(command: OutsideCommand): Promise<Concern | null> {
    const { job, report, mounts, tracker, outsideEnv } = this.#context;
    const concern = await concernOf(command, { job, sinceMs: report.sinceMs, mounts, tracker, path: outsideEnv.PATH });
    // A person who approves a command sees its variables and its folder anyway.
    if (concern && (command.ground.type === "rule" || concern.evidence)) return concern;
    const remote = remoteCommandOf(command.words);
    const [folder = job.workspace] = command.folders;
    if (remote?.verb !== "push" || !folder.startsWith("/")) return null;
    const changed = await changedRemotes(await this.#gitContext(), folder);
    const settings = changed.map(([key, value]) => `${key} to ${display(value)}`);
    return changed.length > 0 ? { why: `the job has set ${listOf(settings, 5)}`, isDirect: true } : null;
  }

  /** An earlier command of the same line may have changed things since the call was judged. */
  async #recheck(
    command: OutsideCommand,
    argv: readonly string[],
    cwd: string,
    rules: readonly Rule[],
  ): Promise<string | null> {
    const { role, pathPolicy, git, notice } = this.#context;
    for (const text of await git.check()) notice(text);
    const again = "Make it a call of its own, so that a person can be asked.";
    if (command.ground.type === "rule") {
      const concern = await this.#concernOf({ ...command, words: argv, folders: [cwd] });
      return concern && `This command would run outside the sandbox, and ${concern.why.replace(/\.$/, "")}. ${again}`;
    }
    if (command.ground.type !== "read") return null;
    const call: Call = { tool: "shell", kind: "shell", command: shellLine(argv), paths: [], cwd };
    const [real] = needsOf(call, { role, rules, pathPolicy }, this.#view).commands;
    const isAllowed = judge(call, { role, rules, pathPolicy }).verdict === "allow";
    return isAllowed && real && real.ground.type !== "need"
      ? null
      : `With these arguments, this command is no plain read. ${again}`;
  }

  /** A rule that allows a check only saves a question. The check must pass in the sandbox later. */
  #isCheck(words: readonly string[]): boolean {
    return this.#context.job.policy.checks.some(({ command }) => command === words.join(" "));
  }

  #isAllowedByDefault(call: Call): boolean {
    const { role, pathPolicy } = this.#context;
    return judge(call, { role, rules: [], pathPolicy }).verdict === "allow";
  }

  async #gitContext(): Promise<GitContext> {
    const { job, sandbox, report, mounts, insideEnv, outsideEnv } = this.#context;
    makePrivateFolder(sandbox.folder);
    return {
      folder: sandbox.folder,
      persons: job.worktree ? checkoutOf(job.worktree) : checkoutOf({ source: topOf(job.workspace) }),
      knownRemotes: report.remotes,
      mounts,
      insideEnv,
      outsideEnv,
      sandboxWords: async (cwd, alsoRead) =>
        (await sandbox.words(cwd, { more: alsoRead ? [{ path: alsoRead, kind: "read" }] : [] })) ?? [],
    };
  }
}

const NOTHING: CallNeeds = { commands: [], files: [], addresses: [], movesTree: false };
