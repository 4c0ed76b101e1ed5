// A setting may refer to a variable of the environment, so that its value is in no file and no store.
import type { Env } from "./machine.ts";

export const REFERENCE = /(?<!\$)\$\{([A-Za-z_]\w*)\}/g;
export const REFERENCE_EXAMPLE = `\${VARIABLE}`;

/** With its dollar sign doubled, the start of a reference is ordinary text. */
const ESCAPED_START = "$${";
const REFERENCE_OR_ESCAPE = new RegExp(`\\$\\$\\{|${REFERENCE.source}`, "g");

export function referencedNames(text: string): string[] {
  return [...text.matchAll(REFERENCE)].map(([, name = ""]) => name);
}

/** An empty variable counts as unset, because CI systems pass a missing secret that way. */
export function unsetNames(names: readonly string[], env: Env): string[] {
  return names.filter((name) => !env[name]?.trim());
}

/** Whether the text starts a reference that is not of the one supported form, such as one with a default. */
export function hasBrokenReference(text: string): boolean {
  return text.replace(REFERENCE_OR_ESCAPE, " ").includes("${");
}

/** Values are trimmed, because one that was read from a file often ends in a line break. */
export function resolveReferences(text: string, env: Env): string {
  return text.replace(REFERENCE_OR_ESCAPE, (match, name: string) =>
    match === ESCAPED_START ? "${" : (env[name]?.trim() ?? ""),
  );
}
