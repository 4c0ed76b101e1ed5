import { BelayError, messageOf } from "../../src/core/errors.ts";
import type { Exit } from "../../src/core/machine.ts";
import type { Endpoint, Routes } from "../../src/host/loopback.ts";
import type { Child, Launcher, LaunchSpec } from "../../src/host/processes/launcher.ts";
import type { Runtime } from "../../src/supervisor/runtime.ts";
import type { Process } from "./process.ts";
import type { World } from "./world.ts";

/** Gives the exit code. */
type Program = (self: Process, spec: LaunchSpec, print: (line: string) => void) => Promise<number>;

/** What the hosts give their processes: a process table, launches and loopback. */
export class Machines {
  readonly #world: World;
  readonly #program: Program;
  readonly #agents = new Map<string, Process>();
  readonly #servers = new Map<string, { owner: Process; routes: Routes; closed: Promise<void> }>();

  constructor(world: World, program: Program) {
    this.#program = program;
    this.#world = world;
  }

  launcherOf(process: Process): Launcher {
    return {
      self: () => process.identity,
      isAlive: ({ host, pid }) => (host === process.host ? (this.#world.processes[pid]?.isAlive ?? false) : null),
      sandboxSupport: async () => ({ problem: "it is not simulated", setsModes: false }),
      launch: (spec) => this.#launch(process, spec),
      stop: async ({ marker }) => ({ found: await this.#stop(process, marker), survivors: [] }),
    };
  }

  serveOf(owner: Process): Runtime["serve"] {
    return async (routes) => {
      const url = this.#world.random.hex(8);
      let close = (): void => {};
      const closed = new Promise<void>((resolve) => {
        close = () => resolve(void this.#servers.delete(url));
      });
      this.#servers.set(url, { owner, routes, closed });
      await owner.turn();
      return { url, token: "token", close };
    };
  }

  /** As over HTTP: only JSON passes, and a server that goes away breaks its connections. */
  async post(client: Process, { url }: Pick<Endpoint, "url">, path: string, body: object): Promise<unknown> {
    const server = this.#servers.get(url);
    const answer = async ({ owner, routes }: NonNullable<typeof server>): Promise<string> => {
      await owner.turn();
      return JSON.stringify(await routes[path]?.(JSON.parse(JSON.stringify(body))));
    };
    try {
      const text = server && (await Promise.race([answer(server), server.closed, server.owner.ended]));
      if (!text) throw new BelayError("refused", "The supervisor is gone.");
      return JSON.parse(text);
    } catch (error) {
      if (!(error instanceof BelayError)) this.#world.witness.broke("errors", `${path} threw: ${messageOf(error)}`);
      throw error;
    } finally {
      await client.turn();
    }
  }

  async #launch(parent: Process, spec: LaunchSpec): Promise<Child> {
    const world = this.#world;
    await parent.turn();
    let exit: Exit = { code: null, signal: "SIGTERM" };
    const lines: string[] = [];
    const agent = world.spawn(spec.argv[0] === "judge" ? "reviewer" : "agent", parent.host, async (self) => {
      exit = { code: await this.#program(self, spec, (line) => lines.push(line)), signal: null };
    });
    this.#agents.set(spec.marker, agent);
    world.witness.launched(parent, agent, spec.env.BELAY_JOB ?? "");
    world.faults.reach(parent, ["agent.launched"]);
    const exited = agent.ended.then(async () => {
      await parent.turn();
      for (const line of lines) spec.onLine(line, "stdout");
      return exit;
    });
    await parent.turn();
    const finish = async (): Promise<number[]> => {
      await this.#stop(parent, spec.marker);
      await exited;
      return [];
    };
    return { ownership: { marker: spec.marker, root: agent.identity, sandboxed: false }, exited, finish };
  }

  /** An agent takes a moment to end, and can be stopped only from its own host. */
  async #stop(by: Process, marker: string): Promise<number> {
    const { timeline, random } = this.#world;
    await by.turn();
    const agent = this.#agents.get(marker);
    if (!agent?.isAlive || agent.host !== by.host) return 0;
    await timeline.wait(random.int(0, 500));
    if (agent.isAlive && this.#world.faults.isCutOff(by))
      this.#world.note(by, `stops ${agent.name}`, "a worker that is cut off stops its agent");
    agent.kill();
    await by.turn();
    return 1;
  }
}
