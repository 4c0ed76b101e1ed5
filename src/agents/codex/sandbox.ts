// What Codex needs in Belay's sandbox, and the settings of its own.
import { type JsonObject, objectOf } from "../../core/json.ts";
import { addressesIn } from "../../core/sandbox/addresses.ts";
import { type AgentNeeds, mentionedIn, type SandboxLists } from "../../core/sandbox/agent-needs.ts";
import type { Placement } from "../agent.ts";
import { cloudNeeds } from "../clouds.ts";
import { configFolders, userFolder } from "./paths.ts";
import { configIn, MANAGED_FOLDER } from "./settings.ts";

const OWN_STATE =
  /^(\.?tmp|cache|log|logs|memories|shell_snapshots|sqlite|.*locks?|installation_id|\..*(migration|marker)|history\.jsonl|session_index\.jsonl|(version|.*cache)\.json|.*\.(sqlite|db)(-wal|-shm)?)$/;

export function sandboxNeeds({ lane, cwd, env }: Placement): AgentNeeds {
  const configs = [MANAGED_FOLDER, ...configFolders(cwd, env)].map(configIn);
  const relevant = configs.map((config) => {
    const { model_providers, mcp_servers, otel, openai_base_url, chatgpt_base_url } = config;
    return [model_providers, mcp_servers, otel, openai_base_url, chatgpt_base_url];
  });
  const mentioned = mentionedIn([relevant, lane.args], env);
  const cloud = cloudNeeds({ aws: /bedrock/.test(`${strongest(configs, "model_provider")} ${lane.args}`) }, env);
  const isOff =
    strongest(configs, "sandbox_mode") === "danger-full-access" ||
    strongest(configs, "default_permissions") === ":danger-full-access";
  return {
    folders: [
      {
        path: userFolder(env),
        lasting: ["sessions"],
        logins: ["auth.json", ".credentials.json"],
        settings: { "config.toml": "", "hooks.json": "{}", "AGENTS.md": "", rules: null, prompts: null },
        ownState: OWN_STATE,
      },
    ],
    read: cloud.read,
    variables: ["CODEX_*", "OPENAI_*", ...cloud.variables, ...mentioned.variables],
    hosts: ["api.openai.com", "auth.openai.com", "chatgpt.com", ...cloud.hosts],
    addresses: [...mentioned.addresses, ...addressesIn(`${env.OPENAI_BASE_URL} ${env.CODEX_OSS_BASE_URL}`)],
    quietHosts: ["ab.chatgpt.com", "*.oaistatic.com", "*.oaiusercontent.com", "*.sentry.io"],
    env: {},
    writeStyle: "inPlace",
    ownSandbox: { isOn: !isOff, held: { files: true, secrets: true, network: true }, takesLists: true },
  };
}

function strongest(configs: readonly JsonObject[], key: string): unknown {
  return configs.map((config) => objectOf(config)[key]).findLast((value) => value !== undefined);
}

/** The flags for a profile of permissions. Unlike `-s workspace-write`, it can hide files and admit hosts. */
export function ownSandboxFlags({ write, readOnly, hide, hosts }: SandboxLists): string[] {
  const table = (entries: readonly (readonly [string, string])[]): string =>
    `{${[...new Map(entries)].map(([key, value]) => `${JSON.stringify(key)}="${value}"`).join(",")}}`;
  const each = (paths: readonly string[], access: string): [string, string][] => paths.map((path) => [path, access]);
  const files = table([[":root", "read"], ...each(readOnly, "read"), ...each(write, "write"), ...each(hide, "deny")]);
  const network = hosts
    ? `{enabled=true,allow_local_binding=true,domains=${table(each(hosts, "allow"))}}`
    : "{enabled=true}";
  const settings = [
    'default_permissions="belay"',
    `permissions.belay={filesystem=${files},network=${network}}`,
    `features.network_proxy=${hosts !== null}`,
  ];
  return settings.flatMap((setting) => ["-c", setting]);
}
