// What a lane's `env` and `unset_env` do to an environment.
import { looksSecret, secretsInSettings, secretsInValue } from "./audit/variables.ts";
import { BelayError } from "./errors.ts";
import type { Env } from "./machine.ts";
import type { Lane } from "./policy.ts";
import { referencedNames, resolveReferences, unsetNames } from "./references.ts";
import { matchesName } from "./risk/wildcard.ts";

/** The environment without the variables that the lane's `unset_env` names. */
export function withoutHidden(env: Env, lane: Lane): Env {
  const isHidden = (name: string): boolean => lane.unsetEnv.some((glob) => matchesName(glob, name));
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, isHidden(name) ? undefined : value]));
}

/** The lane's `env`, with its references filled in from the environment of the Belay process. */
export function laneVariables(lane: Lane, env: Env): Record<string, string> {
  return Object.fromEntries(Object.entries(lane.env).map(([name, text]) => [name, resolveReferences(text, env)]));
}

/** Throws if the lane's `env` refers to a variable that is not set. */
export function requireReferences(lane: Lane, env: Env): void {
  for (const [name, text] of Object.entries(lane.env)) {
    const [unset] = unsetNames(referencedNames(text), env);
    if (unset === undefined) continue;
    throw new BelayError(
      "launch_failed",
      `Lane ${lane.name} takes \`env.${name}\` from the variable ${unset}, which is empty or not set. Set ${unset} where \`belay run\` or the worker runs, and resume the job.`,
    );
  }
}

/** A value that comes from a variable is secret if the lane's name for it or the variable's own name looks secret. */
export function secretsOfLane(lane: Lane, env: Env): string[] {
  return Object.entries(lane.env).flatMap(([name, text]) => {
    const sources = referencedNames(text).filter((source) => looksSecret(name) || looksSecret(source));
    const referenced = sources.flatMap((source) => secretsInValue(env[source] ?? ""));
    return [...referenced, ...secretsInSettings([{ name, value: resolveReferences(text, env) }])];
  });
}
