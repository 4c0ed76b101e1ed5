import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { stripComments } from "jsonc-parser";
import { BelayError } from "../../core/errors.ts";
import { type JsonObject, objectOf, parseObject, stringOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { below } from "../../core/paths.ts";
import { settingsFile, systemSettingsFile, trustFile } from "./paths.ts";

/** Throws `bad_config` for a file that the CLI would refuse too: going on without it would drop the user's rules. */
export function readSettings(file: string): JsonObject {
  if (!existsSync(file)) return {};
  const settings = parseObject(stripComments(readFileSync(file, "utf8")));
  if (settings) return settings;
  throw new BelayError("bad_config", `${file} is not a JSON object. Fix it or remove it.`);
}

/** The files that outrank the user's own, strongest first. */
export function overridingFiles(root: string, env: Env): string[] {
  const project = settingsFile({ root }, env);
  return [systemSettingsFile(env), ...(project === settingsFile("user", env) ? [] : [project])];
}

/** The value at `path` in the first of the files that sets it. */
export function settingIn(files: readonly string[], ...path: string[]): { file: string; value: unknown } | undefined {
  return files
    .map((file) => ({ file, value: path.reduce<unknown>((at, key) => objectOf(at)[key], readSettings(file)) }))
    .find(({ value }) => value !== undefined);
}

export function hooksTurnedOff(files: readonly string[]): string | null {
  const enabled = settingIn(files, "hooksConfig", "enabled");
  if (!enabled || enabled.value === true) return null;
  return `${enabled.file} turns off Gemini CLI's hooks, so Belay cannot guard it. Remove \`hooksConfig.enabled\` there.`;
}

/** What the user has told the CLI about this folder, if anything. The longest rule wins. */
export function isTrusted(folder: string, env: Env): boolean | undefined {
  const real = (path: string): string => (existsSync(path) ? realpathSync(path) : path);
  const [rule] = Object.entries(readSettings(trustFile(env)))
    .filter(([path, level]) => below(real(level === "TRUST_PARENT" ? dirname(path) : path), real(folder)) !== null)
    .sort(([a], [b]) => b.length - a.length);
  return rule && rule[1] !== "DO_NOT_TRUST";
}

const ACCOUNTS: Readonly<Record<string, string>> = {
  "oauth-personal": "your Google login",
  "vertex-ai": "Google Vertex AI",
  gateway: "a gateway (GOOGLE_GEMINI_BASE_URL)",
  "gemini-api-key": "an API key (GEMINI_API_KEY)",
  "compute-default-credentials": "this machine's Google Cloud credentials",
};

/** Null when neither the settings nor the environment choose, which leaves it to a `.env` file. */
export function billingOf(root: string, env: Env): string | null {
  const files = [...overridingFiles(root, env), settingsFile("user", env)];
  const type = stringOf(settingIn(files, "security", "auth", "selectedType")?.value) || accountFrom(env);
  return type ? (ACCOUNTS[type] ?? type) : null;
}

function accountFrom(env: Env): string | null {
  if (env.GOOGLE_GENAI_USE_GCA === "true") return "oauth-personal";
  if (env.GOOGLE_GENAI_USE_VERTEXAI === "true") return "vertex-ai";
  if (env.GOOGLE_GEMINI_BASE_URL) return "gateway";
  return env.GEMINI_API_KEY ? "gemini-api-key" : null;
}
