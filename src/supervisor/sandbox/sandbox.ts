// The sandbox of one attempt, or of one landing's checks. Every launch in it gets its own mounts and processes, and all
// share one loopback and one layer over each cache.
import { existsSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Env } from "../../core/machine.ts";
import { below } from "../../core/paths.ts";
import type { Lane } from "../../core/policy.ts";
import type { PathPolicy } from "../../core/risk/path-policy.ts";
import type { Address } from "../../core/sandbox/addresses.ts";
import { type AgentNeeds, NO_NEEDS } from "../../core/sandbox/agent-needs.ts";
import type { Mount } from "../../core/sandbox/mounts.ts";
import { proxyVariables } from "../../core/sandbox/proxies.ts";
import { withoutSecrets } from "../../core/sandbox/secrets.ts";
import { entriesOf, makePrivateFolder } from "../../host/files.ts";
import { realPath } from "../../host/real-path.ts";
import { PrivateAgentFolder } from "../../host/sandbox/agent-folder.ts";
import { bubblewrapWords, type SandboxSupport } from "../../host/sandbox/bubblewrap.ts";
import { cacheMounts, prepareCaches } from "../../host/sandbox/caches.ts";
import { filteredPaths } from "../../host/sandbox/covers.ts";
import { findDenied } from "../../host/sandbox/denied.ts";
import { machineMirrors } from "../../host/sandbox/mirrors.ts";
import { Namespaces } from "../../host/sandbox/namespaces.ts";
import { JobNetwork } from "../../host/sandbox/network.ts";
import { frozenPaths, planMounts, type SandboxSpec } from "../../host/sandbox/plan.ts";
import { SteadyFolders } from "../../host/sandbox/steady-folders.ts";
import { removeCopy } from "../../host/workspace-copy.ts";
import type { Runtime } from "../runtime.ts";
import { attemptFolder } from "../workspace/sandbox-files.ts";
import { inheritedEnv, type Placed, specOf } from "../workspace/sandbox-spec.ts";

const SHOW_NEW_EVERY_MS = 200;

export interface SandboxRequest {
  job: Placed;
  /** Its settings apply. */
  lane: Lane;
  /** Names its folder in Belay's home. */
  marker: string;
  /** Null if there is to be no sandbox. The scratch folder and the environment are still given. */
  support: SandboxSupport | null;
  /** Where its layers over caches are kept. Null: they end with it. */
  caches: string | null;
  /** What its processes must reach besides what the settings list, such as Belay's server. */
  addresses: readonly Address[];
  /** It depends on which files exist, so it changes while a worktree is prepared. */
  pathPolicy(): PathPolicy;
}

/** How one launch differs from a check. */
export type LaunchOptions = Partial<
  Pick<SandboxSpec, "isReadOnly" | "artifacts" | "workspaceCopy" | "more" | "shown" | "copies">
>;

export class Sandbox {
  /** Belay's own sandbox is on. */
  readonly isOn: boolean;
  /** It holds more than Belay's own files. */
  readonly holdsFiles: boolean;
  /** A private folder that is removed afterwards. */
  readonly scratch: string;
  /** Belay's own files for this sandbox, which no launch sees. */
  readonly folder: string;
  readonly network: JobNetwork | null;
  readonly #rt: Runtime;
  readonly #request: SandboxRequest;
  readonly #shared: Promise<{ namespaces: Namespaces; caches: Mount[] }> | null;
  readonly #steady: SteadyFolders;
  readonly #timer: NodeJS.Timeout | undefined;
  readonly #denied = new WeakMap<PathPolicy, string[]>();
  readonly #git: { mounts: Mount[]; env: Env } = { mounts: [], env: {} };
  #agentFolders: PrivateAgentFolder[] = [];

  /** It begins to set itself up at once, while the workspace is prepared. A failure is thrown at the first launch. */
  constructor(rt: Runtime, request: SandboxRequest) {
    const { lane, marker, support, job } = request;
    this.#rt = rt;
    this.#request = request;
    this.isOn = support !== null;
    this.holdsFiles = this.isOn && lane.sandbox.files !== null;
    this.folder = attemptFolder(rt, marker);
    // The temp folders are shared, so other jobs could read a token there.
    this.scratch = this.holdsFiles
      ? join(this.folder, `scratch-${rt.randomHex(4)}`)
      : mkdtempSync(join(tmpdir(), "belay-"));
    makePrivateFolder(this.scratch);
    const home = realPath(request.pathPolicy().home);
    const opened = [...(lane.sandbox.files?.read ?? []), ...(lane.sandbox.files?.write ?? [])].map((path) =>
      realPath(path),
    );
    const copied = this.holdsFiles ? filteredPaths(home, rt.env).filter((path) => !opened.includes(path)) : [];
    this.#steady = new SteadyFolders(home, join(this.folder, "steady"), copied);
    this.network = this.holdsFiles && lane.sandbox.network ? new JobNetwork(lane.sandbox.network, rt.env) : null;
    this.network?.admit([...request.addresses, ...machineMirrors(request.pathPolicy().home, rt.env)]);
    this.network?.admit(job.policy.addresses, "ifUsed");
    this.#shared = this.holdsFiles ? this.#setUp() : null;
    this.#shared?.catch(() => {});
    // A long call, too, sees what a person adds to their home. A failure here comes again at the call's end.
    if (this.#shared) this.#timer = setInterval(() => this.showNew().catch(() => {}), SHOW_NEW_EVERY_MS).unref();
  }

  /** What its programs inherit. `kept` are globs of the secret-looking variables that an agent needs. */
  env(kept: readonly string[] = []): Env {
    const { job, lane } = this.#request;
    const inherited = inheritedEnv(this.#rt, job, lane);
    const env =
      this.isOn && lane.sandbox.env ? withoutSecrets(inherited, [...lane.sandbox.env, ...kept]).env : inherited;
    return { ...env, ...(this.network && proxyVariables(env)), ...this.#git.env };
  }

  /** The variables that its checks do not get. */
  hiddenVariables(): string[] {
    const { job, lane } = this.#request;
    return this.isOn && lane.sandbox.env
      ? withoutSecrets(inheritedEnv(this.#rt, job, lane), lane.sandbox.env).hidden
      : [];
  }

  /** The paths that a person's rules and settings hide. */
  deniedPaths(): string[] {
    const pathPolicy = this.#request.pathPolicy();
    const { job, lane } = this.#request;
    const source = job.worktree ? [{ ...pathPolicy, workspace: job.worktree.source }] : [];
    const found =
      this.#denied.get(pathPolicy) ?? [pathPolicy, ...source].flatMap((each) => findDenied(job.policy.rules, each));
    this.#denied.set(pathPolicy, found);
    // What is hidden in the person's checkout is hidden in the job's copy of it too.
    const hidden = lane.sandbox.files?.hide ?? [];
    return [...found, ...hidden, ...hidden.flatMap((path) => inWorktree(job, path))];
  }

  /** The paths that the job can read but not change. */
  frozenPaths(): string[] {
    const pathPolicy = this.#request.pathPolicy();
    return [...pathPolicy.protectedPaths, ...frozenPaths(pathPolicy)].filter((path) => existsSync(path));
  }

  /** For every later launch. */
  showGit(mounts: readonly Mount[], env: Env): void {
    Object.assign(this.#git, { mounts, env });
  }

  /** Lets an agent reach its provider, and gives what its launch needs beyond a check's. */
  admitAgent(needs: AgentNeeds = NO_NEEDS): Pick<LaunchOptions, "more" | "shown" | "copies"> {
    const { folders, read, hosts, addresses, quietHosts, env } = needs;
    this.network?.admit([...addresses, ...hosts.map((host) => ({ host, port: 443 }))]);
    this.network?.addAgent(quietHosts, env);
    if (this.holdsFiles)
      this.#agentFolders = folders.map((each, at) => new PrivateAgentFolder(each, join(this.folder, `agent-${at}`)));
    const more = this.#agentFolders.flatMap(({ mounts }) => mounts);
    const copies = this.#agentFolders.flatMap((each) => each.copies);
    return { more, copies, shown: [...read, ...folders.map(({ path }) => path)] };
  }

  async mounts(options: LaunchOptions = {}): Promise<Mount[]> {
    const { job, lane, pathPolicy } = this.#request;
    const { caches = [] } = (await this.#shared) ?? {};
    const scratch: Mount = { path: this.scratch, kind: "write" };
    const spec = {
      ...specOf(this.#rt, job, lane, pathPolicy()),
      ...options,
      denied: lane.sandbox.files ? this.deniedPaths() : [],
      coverFolder: join(this.folder, "covers"),
      more: [...caches, ...(options.isReadOnly ? [] : this.#git.mounts), scratch, ...(options.more ?? [])],
    };
    return planMounts(spec, this.#rt.env);
  }

  /** The words that go before a command. Null without a sandbox. */
  async words(cwd: string, options: LaunchOptions = {}): Promise<string[] | null> {
    const { support } = this.#request;
    if (!support) return null;
    const namespaces = await this.namespaces();
    if (namespaces) await this.network?.update(namespaces);
    await this.showNew();
    const planned = await this.mounts(options);
    const launch = {
      mounts: namespaces ? this.#steady.apply(planned) : planned,
      isNested: namespaces !== null,
      isReadOnly: options.isReadOnly ?? false,
      cutsNetwork: false,
      cwd,
    };
    return [...(namespaces?.words ?? []), ...bubblewrapWords(launch, support, this.#rt.env)];
  }

  /** Brings what the running launches see of the home folder up to date. */
  async showNew(): Promise<void> {
    const namespaces = await this.namespaces();
    if (namespaces) await this.#steady.update(() => this.mounts(), namespaces);
  }

  /** Where a file must be mounted for the running launches to see it at this path. */
  placeOf(path: string): string {
    return this.#steady.placeOf(path);
  }

  async namespaces(): Promise<Namespaces | null> {
    return (await this.#shared)?.namespaces ?? null;
  }

  /** Call when its processes have ended. */
  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#steady.idle();
    for (const folder of this.#agentFolders) folder.close();
    const namespaces = await this.namespaces().catch(() => null);
    this.network?.close();
    await namespaces?.close();
    // An overlay leaves a folder that not even its owner's `rm -r` can enter.
    const caches = this.#shared ? this.#request.caches : null;
    const leftovers = caches ? entriesOf(caches).map(({ name }) => join(caches, name, "work")) : [];
    for (const folder of [...leftovers, this.scratch, this.folder]) await removeCopy(folder);
  }

  async #setUp(): Promise<{ namespaces: Namespaces; caches: Mount[] }> {
    const { env } = this.#rt;
    const root = this.#request.caches ?? join(this.folder, "caches");
    const caches = await prepareCaches(root, this.#request.pathPolicy().home, env);
    const layers = caches.map(({ folder }) => folder);
    const namespaces = await Namespaces.create(this.network !== null, layers, env);
    return { namespaces, caches: cacheMounts(caches, namespaces.layered) };
  }
}

function inWorktree({ worktree, workspace }: Placed, path: string): string[] {
  const inSource = worktree && below(worktree.source, path);
  return inSource ? [join(workspace, inSource)] : [];
}
