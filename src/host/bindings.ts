import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ProcessIdentity } from "../core/job.ts";
import type { Env } from "../core/machine.ts";
import { createFile, makePrivateFolder, PRIVATE_FILE, readIfPresent } from "./files.ts";
import { homeOf } from "./home.ts";
import type { Endpoint } from "./loopback.ts";
import { ancestryOf, hostName, identify, sameProcess, systemTable } from "./processes/table.ts";
import { tmuxSocket } from "./tmux-socket.ts";

/** Ties a live agent, and all that it starts, to an attempt. It outlasts an attempt that was stopped, as a latch. */
export interface Binding extends Endpoint {
  job: string;
  /** Stands in the prompt that delivers the job. */
  label: string;
  /** For a process in a sandbox of the agent's own, which cannot see its ancestors. */
  pane: { socket: string; id: string; host: string };
}

/**
 * What is known of live agents, in files named for their processes. A hook or a `belay` command finds its own by
 * looking at its ancestors, which no variable that an agent clears can hide.
 */
export class AgentRegistry {
  readonly #home: string;
  readonly #env: Env;

  constructor(env: Env) {
    this.#env = env;
    this.#home = join(homeOf(env), "agents");
  }

  /** False if the agent is already bound. */
  bind(agent: ProcessIdentity, binding: Binding): boolean {
    return createFile(this.#prepare("bound", agent), JSON.stringify(binding), PRIVATE_FILE);
  }

  unbind(agent: ProcessIdentity): void {
    rmSync(this.#file("bound", agent), { force: true });
  }

  bindingOf(agent: ProcessIdentity): Binding | null {
    return JSON.parse(readIfPresent(this.#file("bound", agent)) ?? "null");
  }

  bindings(): Binding[] {
    return this.#agents("bound").flatMap((agent) => this.bindingOf(agent) ?? []);
  }

  /** The binding that a process is under. With no agent bound, it costs one look at a folder. */
  ownBinding(pid: number = process.pid): (Binding & { agent: ProcessIdentity }) | null {
    const bound = this.#agents("bound");
    if (bound.length === 0) return null;
    const agent = ancestryOf(systemTable, pid).find((each) => bound.some((other) => sameProcess(each, other)));
    const binding = agent && this.bindingOf(agent);
    return binding ? { ...binding, agent } : null;
  }

  /** The binding of the pane that this process is in, if it cannot see the processes there. */
  bindingFromAfar(): Binding | null {
    const { TMUX, TMUX_PANE } = this.#env;
    const isHere = ({ pane }: Binding): boolean =>
      pane.id === TMUX_PANE && pane.socket === tmuxSocket({ TMUX }) && pane.host !== hostName(this.#env);
    return (TMUX && this.bindings().find(isHere)) || null;
  }

  /** Records that an agent runs Belay's hooks. Its launcher, which is what a pane shows, counts too. */
  noteHooked(pid: number): void {
    for (const agent of ancestryOf(systemTable, pid).filter((each) => each.inForeground))
      writeFileSync(this.#prepare("hooked", agent), "", { mode: PRIVATE_FILE });
  }

  isHooked(agent: ProcessIdentity): boolean {
    return existsSync(this.#file("hooked", agent));
  }

  /** Also forgets the agents that have ended. */
  #prepare(kind: Kind, agent: ProcessIdentity): string {
    makePrivateFolder(join(this.#home, kind));
    for (const each of this.#agents(kind))
      if (!sameProcess(identify(systemTable, each.pid), each)) rmSync(this.#file(kind, each), { force: true });
    return this.#file(kind, agent);
  }

  #agents(kind: Kind): ProcessIdentity[] {
    const folder = join(this.#home, kind);
    return (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => {
      const [, pid, started = ""] = /^(\d+)-([^.]+)$/.exec(name) ?? [];
      return pid ? [{ pid: Number(pid), started }] : [];
    });
  }

  #file(kind: Kind, { pid, started }: ProcessIdentity): string {
    return join(this.#home, kind, `${pid}-${started}`);
  }
}

type Kind = "bound" | "hooked";
