import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseObject } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { configFolders, userFolder } from "./paths.ts";

const MANAGED_FOLDER = "/etc/codex";

export function billingOf(env: Env): string {
  const provider = settingOf(userFolder(env), "model_provider");
  if (provider && provider !== "openai") return `the provider \`${provider}\` (config.toml)`;
  if (env.CODEX_API_KEY) return "an API key (CODEX_API_KEY)";
  const login = parseObject(textOf(join(userFolder(env), "auth.json")));
  if (login?.tokens) return "your ChatGPT login";
  return login?.OPENAI_API_KEY ? "an API key (codex login)" : "your Codex login";
}

export function hookProblem(root: string, env: Env): string | null {
  const switches = configFolders(root, env).map((folder) => ({ folder, value: settingOf(folder, "features.hooks") }));
  const strongest = switches.findLast(({ value }) => value !== undefined);
  if (strongest?.value !== "false") return null;
  return `${join(strongest.folder, "config.toml")} turns hooks off. Remove \`hooks = false\` from its features.`;
}

/** Codex records a review under the file, the event and the hook's place. Whether it is still current is not checked. */
export function isTrusted(file: string, env: Env): boolean {
  return textOf(join(userFolder(env), "config.toml")).includes(`${file}:pre_tool_use:`);
}

/** Whether any rule of the user's, the project's or the machine's may keep a command for a person. */
export function hasPromptRules(workspace: string, env: Env): boolean {
  const folders = [MANAGED_FOLDER, ...configFolders(workspace, env)].map((folder) => join(folder, "rules"));
  const files = folders.filter(existsSync).flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  return [join(MANAGED_FOLDER, "requirements.toml"), ...files].some((file) => /["']prompt["']/.test(textOf(file)));
}

/** Reads a one-line value, as written under a table or with a dotted key. It informs people and guards nothing. */
function settingOf(folder: string, key: string): string | undefined {
  let table = "";
  for (const line of textOf(join(folder, "config.toml")).split("\n")) {
    const header = /^\s*\[+\s*(.*?)\s*\]/.exec(line);
    if (header) table = `${header[1]}.`;
    const entry = /^\s*([\w.]+)\s*=\s*["']?([^"'#\s]*)/.exec(line);
    if (entry && table + entry[1] === key) return entry[2];
  }
  return undefined;
}

function textOf(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    // The CLI itself reports a file that exists and cannot be read.
    return "";
  }
}
