import { type ConfiguredLane, laneOf } from "../../config/lanes.ts";
import type { Config } from "../../config/load.ts";
import { needsOf, policyFor } from "../../config/policy.ts";
import { memoize } from "../../core/memoize.ts";
import type { Policy } from "../../core/policy.ts";
import { laneKey } from "../history/read.ts";
import type { RecordedJob } from "./past.ts";

/** The policy that a configuration would have given each job. Jobs that ask alike share one. */
export class Policies {
  /** The lanes of the history that the configuration lacks, and that have default settings. */
  readonly undeclared = new Set<string>();
  readonly #config: Omit<Config, "lanes"> & { lanes: Map<string, ConfiguredLane> };
  readonly #known = memoize((_lane: string) => new Map<string, Policy>());

  constructor(config: Config) {
    this.#config = { ...config, lanes: new Map(config.lanes) };
  }

  of({ lane, title, own }: RecordedJob): Policy {
    const needs = needsOf(this.#config, { title, needs: own?.needs });
    const key =
      own || needs.length > 0 ? JSON.stringify([needs, own?.role, own?.pinned, own?.program?.program[0]]) : "";
    const known = this.#known(lane);
    let policy = known.get(key);
    if (!policy) {
      const role = own && this.#config.roles.has(own.role) ? own.role : undefined;
      const target = own?.program ?? { lane: this.#declare(lane) };
      policy = policyFor(this.#config, { target, limits: {}, needs, role, noFallback: own?.pinned });
      known.set(key, policy);
    }
    return policy;
  }

  /** The configuration's name for a lane, which an export may spell in another letter case. */
  nameOf(lane: string): string {
    const { lanes } = this.#config;
    return lanes.has(lane) ? lane : ([...lanes.keys()].find((name) => laneKey(name) === laneKey(lane)) ?? lane);
  }

  #declare(lane: string): string {
    const { lanes, source, laneDefaults } = this.#config;
    const name = this.nameOf(lane);
    if (!lanes.has(name)) {
      lanes.set(name, { lane: laneOf(name, {}, source.root, laneDefaults), settings: {}, declared: false });
      this.undeclared.add(name);
    }
    return name;
  }
}
