export const GAP_CODES = [
  "execution_artifact_path_not_found",
  "missing_verification_command",
  "missing_verification_value",
] as const;
export type GapCode = (typeof GAP_CODES)[number];

/** The evidence that a job must produce to count as done. */
export interface Evidence {
  /** Absolute once the job has a workspace. One that ends in `/` is a folder. */
  artifacts: readonly string[];
  verify: string | null;
  /** A regular expression. */
  expect: string | null;
}

/** What an agent's answer names as its evidence. */
export interface Claim {
  artifacts: string[];
  command: string | null;
  value: string | null;
}

const MAX_REPORT_CHARS = 64_000;
const MAX_ARTIFACTS = 100;
const KEYS = {
  artifact: /^(execution_)?artifacts?(_paths?)?$/,
  command: /^verification_command$/,
  value: /^verification_value$/,
};
/** A line of the report, perhaps as an item of a list or in bold. */
const ENTRY = /^[\s>*_-]{0,20}([a-z][a-z_ ]{0,30}?)[*_]{0,2} ?:[*_]{0,2}(?:\s+(.*))?$/i;

export function readClaim(answer: string): Claim {
  const claim: Claim = { artifacts: [], command: null, value: null };
  let listing = false;
  for (const line of answer.slice(-MAX_REPORT_CHARS).split(/\r?\n/)) {
    const [, name = "", text = ""] = ENTRY.exec(line.trimEnd()) ?? [];
    const key = name.toLowerCase().replaceAll(" ", "_");
    const value = unquoted(text);
    const item = listing && !name ? /^\s*[-*] (.+)/.exec(line)?.[1] : undefined;
    if (item) claim.artifacts.push(unquoted(item));
    else listing = KEYS.artifact.test(key) && value === "";
    if (value === "") continue;
    if (KEYS.artifact.test(key))
      claim.artifacts.push(...(/^\[(.*)\]$/.exec(value)?.[1]?.split(",").map(unquoted) ?? [value]));
    if (KEYS.command.test(key)) claim.command = value;
    if (KEYS.value.test(key)) claim.value = value;
  }
  return { ...claim, artifacts: [...new Set(claim.artifacts.filter(Boolean))].slice(0, MAX_ARTIFACTS) };
}

/** Removes quotes only if they enclose the whole text. Those in `"$a" = "$b"` belong to the command. */
function unquoted(text: string): string {
  const trimmed = text.trim();
  return /^(["'`])((?:(?!\1).)*)\1$/.exec(trimmed)?.[2]?.trim() ?? trimmed;
}
