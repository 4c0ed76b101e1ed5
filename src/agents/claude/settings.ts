import { type JsonObject, objectOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { HOOK_PATH, type Launch } from "../agent.ts";
import { eventsIn } from "../hooks.ts";
import { HOOK_TIMEOUT_S } from "../timeouts.ts";
import { settingsFiles, settingsIn } from "./paths.ts";
import { ownSandboxSettings } from "./sandbox.ts";
import { HOOK_EVENTS } from "./tools.ts";

/** The user's settings, weakest first. They are only ever read. */
export function readUserSettings({ env, cwd }: Launch): JsonObject[] {
  return settingsFiles(cwd, env).map(settingsIn);
}

/** The settings for one launch. The first two keys outrank what an agent can write to any settings file. */
export function launchSettings({ endpoint, ownSandbox, proxyEnv }: Launch, user: readonly JsonObject[]): JsonObject {
  const { url, token } = endpoint;
  const handler = {
    type: "http",
    url: url + HOOK_PATH,
    headers: { Authorization: `Bearer ${token}` },
    timeout: HOOK_TIMEOUT_S,
    onFailure: "block",
  };
  // Lists from all files are merged, and any list blocks what it does not match. A user with no list allows every
  // URL, so ours must too; a user with one gets only our address added.
  const userHasList = user.some((settings) => Array.isArray(settings.allowedHttpHookUrls));
  return {
    disableAllHooks: false,
    allowedHttpHookUrls: [userHasList ? `${url}/*` : "*"],
    hooks: Object.fromEntries(eventsIn(HOOK_EVENTS, "launched").map(([event]) => [event, [{ hooks: [handler] }]])),
    env: proxyEnv,
    ...(ownSandbox && { sandbox: ownSandboxSettings(ownSandbox, url) }),
  };
}

/** In the order in which the CLI prefers them. */
const ACCOUNTS = [
  ["CLAUDE_CODE_USE_BEDROCK", "Amazon Bedrock"],
  ["CLAUDE_CODE_USE_VERTEX", "Google Vertex AI"],
  ["CLAUDE_CODE_USE_FOUNDRY", "Microsoft Foundry"],
  ["ANTHROPIC_AUTH_TOKEN", "an API token"],
  ["ANTHROPIC_API_KEY", "an API key"],
] as const;

export function billingOf(launchEnv: Env, user: readonly JsonObject[]): string {
  const env: JsonObject = Object.assign({}, launchEnv, ...user.map((settings) => objectOf(settings.env)));
  const account = ACCOUNTS.find(([name]) => env[name] && !["0", "false"].includes(String(env[name])));
  if (account) return `${account[1]} (${account[0]})`;
  return user.some((settings) => settings.apiKeyHelper) ? "an API key (apiKeyHelper)" : "your Claude login";
}
