import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type JsonObject, objectOf, parseObject, stringOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { configFolders, userFolder } from "./paths.ts";

export const MANAGED_FOLDER = "/etc/codex";

export function billingOf(env: Env): string {
  const provider = stringOf(configIn(userFolder(env)).model_provider);
  if (provider && provider !== "openai") return `the provider \`${provider}\` (config.toml)`;
  if (env.CODEX_API_KEY) return "an API key (CODEX_API_KEY)";
  const login = parseObject(textOf(join(userFolder(env), "auth.json")));
  if (login?.tokens) return "your ChatGPT login";
  return login?.OPENAI_API_KEY ? "an API key (codex login)" : "your Codex login";
}

export function hookProblem(root: string, env: Env): string | null {
  const switches = configFolders(root, env).map((folder) => {
    const features = objectOf(configIn(folder).features);
    return { folder, value: features.hooks };
  });
  const strongest = switches.findLast(({ value }) => value !== undefined);
  if (strongest?.value !== false) return null;
  return `${join(strongest.folder, "config.toml")} turns hooks off. Remove \`hooks = false\` from its features.`;
}

/**
 * Whether the user has reviewed a hook in this file. Codex records each review under the key `FILE:EVENT:POSITION`.
 * Whether the hook has changed since its review is not checked.
 */
export function isTrusted(file: string, env: Env): boolean {
  const hooks = objectOf(configIn(userFolder(env)).hooks);
  const reviewed = Object.keys(objectOf(hooks.state));
  return reviewed.some((key) => key.startsWith(`${file}:pre_tool_use:`));
}

/** Whether any rule of the user, the project or the machine may make Codex ask a person about a command. */
export function hasPromptRules(workspace: string, env: Env): boolean {
  if (holdsPrompt(readToml(join(MANAGED_FOLDER, "requirements.toml")))) return true;
  const folders = [MANAGED_FOLDER, ...configFolders(workspace, env)].map((folder) => join(folder, "rules"));
  const files = folders.filter(existsSync).flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  // These files are Starlark programs, so only their text can be searched.
  return files.some((file) => /["']prompt["']/.test(textOf(file)));
}

/** Searches every table, so that no setting which makes Codex ask is missed. */
function holdsPrompt(value: unknown): boolean {
  if (typeof value === "object" && value !== null) return Object.values(value).some(holdsPrompt);
  return value === "prompt";
}

export function configIn(folder: string): JsonObject {
  return readToml(join(folder, "config.toml"));
}

function readToml(file: string): JsonObject {
  // Loaded here, since every `belay hook codex` imports this module and none of them reads TOML.
  const { parse }: typeof import("smol-toml") = require("smol-toml");
  try {
    return parse(textOf(file), { integersAsBigInt: "asNeeded" });
  } catch {
    // Codex itself refuses to start on such a file, and names the line.
    return {};
  }
}

function textOf(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    // The CLI itself reports a file that exists and cannot be read.
    return "";
  }
}
