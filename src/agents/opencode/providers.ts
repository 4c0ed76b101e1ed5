// Which providers a launch may use, and where each of them is.
import { join } from "node:path";
import { type JsonObject, objectOf, objectsOf, stringOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import type { Placement } from "../agent.ts";
import { pathsIn } from "../tools.ts";
import { cacheFolder, dataFolder, stateFolder } from "./paths.ts";
import { readState, type SettingsFile, settingIn } from "./settings.ts";

interface Provider {
  urls: readonly string[];
  /** The variables that can hold its key. */
  variables: readonly string[];
}

function at(hosts: string, ...variables: string[]): Provider {
  return { urls: hosts.split(" ").map((host) => `https://${host}`), variables };
}

/** The usual providers, and those whose address is in their client library and not in the CLI's catalogue. */
const PROVIDERS: Readonly<Record<string, Provider>> = {
  anthropic: at("api.anthropic.com", "ANTHROPIC_API_KEY"),
  cerebras: at("api.cerebras.ai", "CEREBRAS_API_KEY"),
  cohere: at("api.cohere.com", "COHERE_API_KEY"),
  deepinfra: at("api.deepinfra.com", "DEEPINFRA_API_KEY"),
  deepseek: at("api.deepseek.com", "DEEPSEEK_API_KEY"),
  "github-copilot": at("api.githubcopilot.com", "GITHUB_TOKEN"),
  google: at("generativelanguage.googleapis.com", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"),
  groq: at("api.groq.com", "GROQ_API_KEY"),
  mistral: at("api.mistral.ai", "MISTRAL_API_KEY"),
  openai: at("api.openai.com auth.openai.com chatgpt.com", "OPENAI_API_KEY"),
  opencode: at("opencode.ai", "OPENCODE_API_KEY"),
  openrouter: at("openrouter.ai", "OPENROUTER_API_KEY"),
  perplexity: at("api.perplexity.ai", "PERPLEXITY_API_KEY"),
  togetherai: at("api.together.xyz", "TOGETHER_API_KEY"),
  vercel: at("ai-gateway.vercel.sh", "AI_GATEWAY_API_KEY"),
  xai: at("api.x.ai", "XAI_API_KEY"),
};

export function loginsOf(env: Env): JsonObject {
  return readState(join(dataFolder(env), "auth.json"));
}

/** The providers that the lane or the settings name, or that the person has logged in to. */
export function providersInUse({ lane, env }: Placement, files: readonly SettingsFile[]): string[] {
  const main = lane.model ?? modelInArgs(lane.args) ?? settingIn(files, "model");
  const agents = files.flatMap(({ settings }) => Object.values(objectOf(settings.agent)));
  const models = pathsIn(main, settingIn(files, "small_model"), ...agents.map((agent) => objectOf(agent).model));
  const named = [
    ...models.map((model) => model.replace(/\/.*/s, "")),
    ...files.flatMap(({ settings }) => Object.keys(objectOf(settings.provider))),
    ...Object.keys(loginsOf(env)),
    ...(main === undefined ? likelyDefaults(env) : []),
  ];
  const enabled = settingIn(files, "enabled_providers");
  const disabled = pathsIn(settingIn(files, "disabled_providers"));
  const isEnabled = (id: string): boolean => !Array.isArray(enabled) || enabled.includes(id);
  return [...new Set(named)].filter((id) => isEnabled(id) && !disabled.includes(id));
}

/** The catalogue is large, so it is read only for a provider that the table lacks. */
export function describeProviders(ids: readonly string[], env: Env): Provider[] {
  const isKnown = (id: string): boolean => Object.hasOwn(PROVIDERS, id);
  const catalogue = ids.every(isKnown)
    ? {}
    : readState(env.OPENCODE_MODELS_PATH || join(cacheFolder(env), "models.json"));
  return ids.map((id) => {
    const entry = objectOf(catalogue[id]);
    return (isKnown(id) && PROVIDERS[id]) || { urls: pathsIn(entry.api), variables: pathsIn(entry.env) };
  });
}

function modelInArgs(args: readonly string[]): string | undefined {
  return /(?:^| )(?:-m|--model)[ =](\S+)/.exec(args.join(" "))?.[1];
}

/** With no model named, the CLI takes the last one used, or else one of a provider that has a key, or else its own. */
function likelyDefaults(env: Env): string[] {
  const [recent] = objectsOf(readState(join(stateFolder(env), "model.json")).recent);
  // A token such as GITHUB_TOKEN opens more than a model, so being set is not enough.
  const hasKey = ({ variables }: Provider): boolean => variables.some((name) => name.endsWith("_API_KEY") && env[name]);
  const withKey = Object.entries(PROVIDERS).flatMap(([id, provider]) => (hasKey(provider) ? [id] : []));
  return [stringOf(recent?.providerID) ?? [], withKey, "opencode"].flat();
}
