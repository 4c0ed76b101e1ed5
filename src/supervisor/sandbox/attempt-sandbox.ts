// The sandboxes of one attempt, and the report on what they held.
import { join } from "node:path";
import type { Attempt, Job, JobFailure } from "../../core/job.ts";
import { laneVariables } from "../../core/lane-env.ts";
import type { Env } from "../../core/machine.ts";
import type { Lane } from "../../core/policy.ts";
import type { PathPolicy } from "../../core/risk/path-policy.ts";
import { isReadOnly } from "../../core/roles.ts";
import { type RunMode, runModeOf, whyNoSandbox } from "../../core/run-mode.ts";
import { addressesIn, formatAddress } from "../../core/sandbox/addresses.ts";
import type { AgentNeeds, SandboxLists } from "../../core/sandbox/agent-needs.ts";
import type { Mount } from "../../core/sandbox/mounts.ts";
import { PROXY_VARIABLES } from "../../core/sandbox/proxies.ts";
import { withoutSecrets } from "../../core/sandbox/secrets.ts";
import { type Held, heldBy, type SandboxReport } from "../../core/sandbox/settings.ts";
import { USUAL_HOSTS } from "../../core/sandbox/usual-hosts.ts";
import { markerEnv } from "../../host/processes/stop.ts";
import type { SandboxSupport } from "../../host/sandbox/bubblewrap.ts";
import { machineMirrors } from "../../host/sandbox/mirrors.ts";
import { listAttempts } from "../../store/attempts.ts";
import type { Runtime } from "../runtime.ts";
import { cacheFolder } from "../workspace/sandbox-files.ts";
import { inheritedEnv } from "../workspace/sandbox-spec.ts";
import type { Tracker } from "../workspace/tracker.ts";
import { CallAccess } from "./call-access.ts";
import { mentionedVariables } from "./hidden-variables.ts";
import { type LaunchOptions, Sandbox } from "./sandbox.ts";
import { NO_GIT, prepareGit, type WorkspaceGit } from "./workspace-git.ts";

/** An agent's own sandbox has no layers, so there these tools get an empty cache. */
const CACHE_VARIABLES = [
  "npm_config_cache",
  "YARN_CACHE_FOLDER",
  "PIP_CACHE_DIR",
  "UV_CACHE_DIR",
  "GOCACHE",
  "GOMODCACHE",
];

/** Git and the shell cannot do without these, and an agent's own sandbox cannot show a copy without their tokens. */
const ALWAYS_READ = /(gitconfig|git\/config|profile|bashrc|zsh\w+)$/;

interface Owner {
  rt: Runtime;
  job: Job;
  attempt: Attempt;
  mode: RunMode;
  /** What Belay gives every process of the attempt, such as `BELAY_URL`. */
  variables: Env;
  pathPolicy(): PathPolicy;
  notice(text: string): void;
}

/** What the launch of an agent gets. */
export interface Confinement {
  env: Env;
  /** The words that go before its command. Null if it runs without Belay's sandbox. */
  words: string[] | null;
  /** Set if it is to use its own sandbox. */
  lists: SandboxLists | null;
  /** The variables that lead to the job's proxy. They outrank the lane's own. */
  proxyEnv: Env;
}

export class AttemptSandbox {
  /** The agent's. */
  readonly own: Sandbox;
  /** The checks run the job's code, so they have the job's own lane even while another lane reviews. */
  readonly checks: Sandbox;
  /** Set once an agent with hooks has been confined. */
  access: CallAccess | null = null;
  report: SandboxReport | null = null;
  readonly #owner: Owner;
  #git: WorkspaceGit = NO_GIT;
  #closed: Promise<void> | undefined;

  private constructor(owner: Owner, supports: { own: SandboxSupport | null; checks: SandboxSupport | null }) {
    const { rt, job, attempt, mode, pathPolicy, variables } = owner;
    const { marker } = attempt.ownership;
    const common = { job, pathPolicy, addresses: addressesIn(variables.BELAY_URL ?? "") };
    const caches = mode.purpose === "work" ? cacheFolder(rt, job) : null;
    this.#owner = owner;
    this.own = new Sandbox(rt, { ...common, lane: mode.lane, marker, support: supports.own, caches });
    this.checks =
      mode.purpose === "review"
        ? new Sandbox(rt, {
            ...common,
            lane: job.policy.lane,
            marker: join(marker, "checks"),
            support: supports.checks,
            caches: cacheFolder(rt, job),
          })
        : this.own;
  }

  static async open(owner: Owner): Promise<AttemptSandbox> {
    const { rt, job, attempt, mode } = owner;
    const work = runModeOf(job);
    const own = attempt.ownership.sandboxed ? await rt.launcher.sandboxSupport() : null;
    const checks = mode.purpose === "review" && !whyNoSandbox(work) ? await supportFor(rt, work.lane) : null;
    return new AttemptSandbox(owner, { own, checks });
  }

  /** What a check or a set-up command gets. */
  get env(): Env {
    return { ...this.checks.env(), ...this.#owner.variables };
  }

  /** Call once the workspace is there, and before its first snapshot. */
  async prepare(): Promise<void> {
    const { rt, job, attempt, mode } = this.#owner;
    if (!this.checks.holdsFiles && !this.own.holdsFiles && !this.#mayUseAgentsOwn()) return this.#begin();
    const options = {
      marker: attempt.ownership.marker,
      isReadOnly: isReadOnly(job.policy.role) || mode.purpose === "consult",
    };
    this.#git = await prepareGit(rt, job, this.checks, options);
    await this.#begin();
  }

  async confine(needs: AgentNeeds, cwd: string, tracker: Tracker): Promise<Confinement> {
    const { rt, job, attempt, mode, variables, notice } = this.#owner;
    const { lane, role } = mode;
    const options: LaunchOptions = {
      isReadOnly: isReadOnly(role),
      artifacts: role.artifacts ?? [],
      ...this.own.admitAgent(withLaneEnv(needs, laneVariables(lane, rt.env))),
    };
    const usesOwn =
      this.#mayUseAgentsOwn() && needs.ownSandbox !== null && (needs.ownSandbox.isOn || lane.sandbox.mode === "agent");
    const env = { ...(usesOwn ? this.#envForAgentsOwn(needs) : this.own.env(needs.variables)), ...variables };
    const words = await this.own.words(cwd, options);
    const proxyEnv = this.own.network ? PROXY_VARIABLES : {};
    if (!this.own.holdsFiles && !usesOwn) return { env, words, proxyEnv, lists: null };

    const mounts = await this.own.mounts(options);
    const held = both(needs.ownSandbox?.held, heldBy(lane.sandbox));
    const secrets = held.secrets && !mounts.some(({ kind, path }) => kind === "cover" && ALWAYS_READ.test(path));
    const report = usesOwn ? await this.#newReport("agent", { ...held, secrets }) : this.report;
    this.report = report;
    const marker = markerEnv(attempt.ownership.marker);
    const outsideEnv = { ...inheritedEnv(rt, job, lane), ...laneVariables(lane, rt.env), ...variables, ...marker };
    const context = {
      rt,
      job,
      role,
      tracker,
      mounts,
      notice,
      writeStyle: needs.writeStyle,
      sharedFolder: usesOwn && !needs.ownSandbox?.takesLists ? join(job.workspace, ".belay") : this.own.scratch,
      sandbox: this.own,
      git: this.#git,
      pathPolicy: this.#owner.pathPolicy(),
    };
    if (report && mode.seesCalls)
      this.access = new CallAccess({
        ...context,
        report,
        outsideEnv,
        insideEnv: { ...this.own.env(), ...variables, ...marker },
      });
    return { env, words, proxyEnv, lists: usesOwn ? this.#listsOf(mounts, needs) : null };
  }

  /** Call when the agent has ended. */
  async release(): Promise<void> {
    await this.access?.close();
    for (const text of await this.#git.check()) this.#owner.notice(text);
  }

  /** Call when nothing of the job runs any more. It completes the report. */
  async finish(failures: readonly JobFailure[]): Promise<void> {
    const { job, notice } = this.#owner;
    await this.access?.close();
    const git = this.#git;
    this.#git = NO_GIT;
    for (const text of await git.finish()) notice(text);
    if (!this.report) return;
    const texts = failures.flatMap(({ of, check = "", output }) => (of === "check" ? [check, output] : []));
    const refusedHosts = [...new Set([this.own, this.checks].flatMap(({ network }) => [...(network?.refused ?? [])]))];
    const hiddenVariables = texts.length > 0 ? await mentionedVariables(this.checks, job.workspace, texts) : [];
    this.report = { ...this.report, refusedHosts, hiddenVariables };
  }

  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  async #close(): Promise<void> {
    await this.access?.close();
    await this.#git.finish();
    if (this.checks !== this.own) await this.checks.close();
    await this.own.close();
  }

  async #begin(): Promise<void> {
    if (this.own.isOn) this.report = await this.#newReport("belay", heldBy(this.#owner.mode.lane.sandbox));
  }

  /** What counts as the job's change goes back to its first launch. */
  async #newReport(by: SandboxReport["by"], held: Held): Promise<SandboxReport> {
    const { rt, job, attempt } = this.#owner;
    const earlier = attempt.number > 1 ? await rt.store.read((tx) => listAttempts(tx, job)) : [];
    const first = earlier.find(({ sandbox }) => sandbox)?.sandbox;
    // An earlier attempt may have had no sandbox. Files are dated by the machine's own clock.
    const start = job.changes?.count
      ? { sinceMs: 0, remotes: [] }
      : { sinceMs: Date.now(), remotes: this.#git.remotes };
    const { sinceMs, remotes } = first ?? start;
    return { by, held, sinceMs, remotes, refusedHosts: [], hiddenVariables: [] };
  }

  /** A role that only reads keeps the CLI's own read-only mode, which is tighter. */
  #mayUseAgentsOwn(): boolean {
    const { kind, lane, role } = this.#owner.mode;
    const onlyReads = isReadOnly(role) && !role.artifacts?.length;
    return (
      kind === "process" && !this.own.isOn && lane.sandbox.mode !== "off" && lane.agent !== "command" && !onlyReads
    );
  }

  #envForAgentsOwn({ variables }: AgentNeeds): Env {
    const kept = this.#owner.mode.lane.sandbox.env;
    const env = kept ? withoutSecrets(this.own.env(), [...kept, ...variables]).env : this.own.env();
    return {
      ...env,
      ...Object.fromEntries(CACHE_VARIABLES.map((name) => [name, join(this.own.scratch, "caches", name)])),
    };
  }

  #listsOf(mounts: readonly Mount[], { folders }: AgentNeeds): SandboxLists {
    const { rt, job, mode, pathPolicy } = this.#owner;
    const { network } = mode.lane.sandbox;
    const pathsOf = (...kinds: Mount["kind"][]): string[] =>
      mounts.filter(({ kind }) => kinds.includes(kind)).map(({ path }) => path);
    const logins = folders.flatMap((folder) => folder.logins.map((name) => join(folder.path, name)));
    const mirrors = [...machineMirrors(pathPolicy().home, rt.env), ...job.policy.addresses].map(formatAddress);
    const hosts =
      network && [...USUAL_HOSTS, ...network.hosts, ...mirrors].filter((host) => !host.startsWith("localhost:"));
    return {
      write: pathsOf("write"),
      readOnly: pathsOf("read", "freeze").filter((path) => path !== "/"),
      hide: [...pathsOf("cover", "hide", "private").filter((path) => !ALWAYS_READ.test(path)), ...logins],
      hosts: hosts && [...new Set(hosts.map((host) => host.replace(/:\d+$/, "")))],
    };
  }
}

/** Null if this lane's jobs get no sandbox here. */
export async function supportFor(rt: Runtime, { sandbox }: Lane): Promise<SandboxSupport | null> {
  const support = sandbox.mode === "off" ? null : await rt.launcher.sandboxSupport();
  return support?.problem === null ? support : null;
}

/** What a person has put in a lane's `env` is for its agent to use, as the address of a gateway is. */
function withLaneEnv(needs: AgentNeeds, env: Env): AgentNeeds {
  const values = Object.entries(env).flatMap(([name, value = ""]) => (/proxy/i.test(name) ? [] : [value]));
  return { ...needs, env: { ...env, ...needs.env }, addresses: [...needs.addresses, ...values.flatMap(addressesIn)] };
}

function both(one: Held | undefined, other: Held): Held {
  return {
    files: one?.files === true && other.files,
    secrets: one?.secrets === true && other.secrets,
    network: one?.network === true && other.network,
  };
}
