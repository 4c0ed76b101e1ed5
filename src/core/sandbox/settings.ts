// What a lane's sandbox holds, and what a person has opened in it.
import { below } from "../paths.ts";
import { matchesName } from "../risk/wildcard.ts";
import { admitsHost } from "./addresses.ts";

export const SANDBOX_MODES = ["auto", "require", "agent", "off"] as const;
export type SandboxMode = (typeof SANDBOX_MODES)[number];

export interface SandboxSettings {
  mode: SandboxMode;
  /** Absolute paths. Null: the whole machine can be read and written, apart from Belay's own files. */
  files: { write: readonly string[]; read: readonly string[]; hide: readonly string[] } | null;
  /** Globs of the secret-looking variables that are passed on. Null: all are. */
  env: readonly string[] | null;
  /** What is admitted besides the usual hosts and ports. Null: the network is open. */
  network: { hosts: readonly string[]; ports: readonly number[] } | null;
}

export interface Held {
  files: boolean;
  secrets: boolean;
  network: boolean;
}

/** What an attempt's sandbox held, and what it turned away. */
export interface SandboxReport {
  by: "belay" | "agent";
  held: Held;
  /** A file that has changed since this time may be the job's. */
  sinceMs: number;
  /** Digests of git's settings for remotes at that time. */
  remotes: readonly string[];
  refusedHosts: readonly string[];
  /** The hidden variables that the project mentions. They are looked for only after a check has failed. */
  hiddenVariables: readonly string[];
}

export function heldBy({ files, env, network }: SandboxSettings): Held {
  return { files: files !== null, secrets: files !== null && env !== null, network: network !== null };
}

/** `host` is written as in `SandboxReport.refusedHosts`. */
export function isListed(host: string, network: SandboxSettings["network"]): boolean {
  if (network === null) return true;
  return (
    network.ports.some((port) => host === `localhost:${port}`) || network.hosts.some((each) => admitsHost(each, host))
  );
}

const STRICTNESS: Record<SandboxMode, number> = { off: 0, auto: 1, agent: 2, require: 3 };

/** What both settings allow. A child gets this of its own lane's and its parent's. */
export function narrowest(one: SandboxSettings, other: SandboxSettings): SandboxSettings {
  const isInside = (outer: string, inner: string): boolean => below(outer, inner) !== null;
  return {
    mode: STRICTNESS[one.mode] > STRICTNESS[other.mode] ? one.mode : other.mode,
    files: combine(one.files, other.files, (a, b) => ({
      write: common(a.write, b.write, isInside),
      read: common(a.read, b.read, isInside),
      hide: [...new Set([...a.hide, ...b.hide])],
    })),
    env: combine(one.env, other.env, (a, b) => common(a, b, matchesName)),
    network: combine(one.network, other.network, (a, b) => ({
      hosts: common(a.hosts, b.hosts, admitsHost),
      ports: a.ports.filter((port) => b.ports.includes(port)),
    })),
  };
}

/** Null is no limit, so the other side decides. */
function combine<T>(one: T | null, other: T | null, both: (one: T, other: T) => T): T | null {
  return one !== null && other !== null ? both(one, other) : (one ?? other);
}

/** The entries of each list that an entry of the other covers. */
function common(one: readonly string[], other: readonly string[], covers: (outer: string, inner: string) => boolean) {
  const coveredBy = (outers: readonly string[]) => (inner: string) => outers.some((outer) => covers(outer, inner));
  return [...new Set([...one.filter(coveredBy(other)), ...other.filter(coveredBy(one))])];
}
