import { type Env, WITHHELD } from "../machine.ts";
import { REFERENCE, referencedNames, unsetNames } from "../references.ts";

export const NOTIFY_KINDS = ["approval", "handoff", "trip", "ready", "finished"] as const;
export type NotifyKind = (typeof NOTIFY_KINDS)[number];

/** Where notifications go. An address, a secret or a token may refer to variables, which only a delivery resolves. */
export type Target =
  | { type: "webhook"; url: string; secret: string }
  | { type: "slack"; url: string }
  | { type: "ntfy"; url: string; token: string | null }
  /** `withheld` names the other receivers' variables. */
  | { type: "command"; argv: readonly string[]; cwd: string; withheld: readonly string[] };

export interface Receiver {
  target: Target;
  on: readonly NotifyKind[];
}

export function variablesOf(target: Target): string[] {
  if (target.type === "command") return [];
  const credential = target.type === "webhook" ? target.secret : target.type === "ntfy" ? target.token : null;
  return referencedNames(`${target.url} ${credential}`);
}

export function unsetVariables(target: Target, env: Env): string[] {
  return unsetNames(variablesOf(target), env);
}

/**
 * The values of all the receivers' variables. Each is secret whatever its name, as anybody with an address can post to
 * it.
 */
export function secretsOfReceivers(receivers: readonly Pick<Receiver, "target">[], env: Env): string[] {
  const names = receivers.flatMap(({ target }) => (target.type === "command" ? target.withheld : variablesOf(target)));
  return names.flatMap((name) => env[name] ?? []);
}

/** What no process of a job may inherit. */
export function withheldFrom({ notify = [] }: { notify?: readonly Receiver[] }): Env {
  return withholding(notify.flatMap(({ target }) => variablesOf(target)));
}

export function withholding(names: readonly string[]): Env {
  return { ...WITHHELD, ...Object.fromEntries(names.map((name) => [name, undefined])) };
}

/** Names a receiver for people. An address is cut to its host, since its path may be all that is needed to post to it. */
export function describeTarget(target: Target): string {
  if (target.type === "command") return `command ${target.argv[0]}`;
  const [, host] = /^https?:\/\/(?:[^/?#]*@)?([^/?#]*)/i.exec(target.url) ?? [];
  return `${target.type} ${host ?? target.url.match(REFERENCE)?.[0]}`;
}

/** Why an address cannot be used, in words that do not repeat it. */
export function addressProblem(type: Target["type"], address: string): string | null {
  if (!/^https?:\/\/\S+$/i.test(address) || !URL.canParse(address)) return "must be an http:// or https:// address";
  const namesTopic = /\/[\w-]{1,64}\/?$/.test(new URL(address).pathname);
  return type === "ntfy" && !namesTopic ? "must end in a topic, as https://ntfy.sh/my-topic does" : null;
}
