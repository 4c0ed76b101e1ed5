// What Claude Code needs in Belay's sandbox, and the settings of its own.
import { join, resolve } from "node:path";
import { type JsonObject, objectOf, objectsOf, parseObject, stringOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { addressesIn } from "../../core/sandbox/addresses.ts";
import { type AgentNeeds, mentionedIn, type SandboxLists } from "../../core/sandbox/agent-needs.ts";
import type { Placement } from "../agent.ts";
import { cloudNeeds } from "../clouds.ts";
import { settingsFiles, settingsIn, stateFile, userFolder } from "./paths.ts";

const MANAGED_FOLDER = process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
const FOLDERS = ["agents", "commands", "hooks", "output-styles", "plugins", "rules", "skills"];
const OWN_STATE =
  /^(backups|cache|debug|file-history|ide|logs|paste-cache|session-env|sessions|shell-snapshots|statsig|telemetry|teams|tasks|todos|history\.jsonl|.*-cache\.json|\.last-.*|.*\.(lock|log))$/;

export function sandboxNeeds({ lane, cwd, env: given }: Placement): AgentNeeds {
  const settings = [...settingsFiles(cwd, given), join(MANAGED_FOLDER, "managed-settings.json")].map(settingsIn);
  const own: Env = Object.assign({}, ...settings.map(({ env }) => stringsOf(objectOf(env))));
  const env = { ...given, ...own };
  const servers = mentionedIn(
    [serversOf(cwd, lane.args, env), settings.map(({ hooks, apiKeyHelper }) => [httpHooks(hooks), apiKeyHelper])],
    env,
  );
  const isOn = (name: string): boolean => !["", "0", "false"].includes(env[name] ?? "");
  const cloud = cloudNeeds(
    {
      aws: isOn("CLAUDE_CODE_USE_BEDROCK"),
      google: isOn("CLAUDE_CODE_USE_VERTEX"),
      azure: isOn("CLAUDE_CODE_USE_FOUNDRY"),
    },
    env,
  );
  const endpoints = Object.entries(env).filter(([name]) =>
    /^(ANTHROPIC_\w*BASE_URL|OTEL_EXPORTER_\w*ENDPOINT)$/.test(name),
  );
  return {
    folders: [
      {
        path: userFolder(env),
        lasting: ["projects", "plans"],
        logins: [".credentials.json"],
        settings: {
          "settings.json": "{}",
          "CLAUDE.md": "",
          ...Object.fromEntries(FOLDERS.map((name) => [name, null])),
        },
        ownState: OWN_STATE,
      },
    ],
    read: [stateFile(env), ...cloud.read],
    variables: ["ANTHROPIC_*", "CLAUDE_*", ...cloud.variables, ...servers.variables],
    hosts: ["api.anthropic.com", "mcp-proxy.anthropic.com", "claude.ai", "platform.claude.com", ...cloud.hosts],
    addresses: [...endpoints.flatMap(([, url = ""]) => addressesIn(url)), ...servers.addresses],
    quietHosts: [
      "*.datadoghq.com",
      "browser-intake-*",
      "downloads.claude.ai",
      "storage.googleapis.com",
      "statsig.anthropic.com",
    ],
    env: own,
    writeStyle: "readFirst",
    ownSandbox: {
      isOn: settings.map(({ sandbox }) => objectOf(sandbox).enabled).findLast((each) => each !== undefined) === true,
      held: { files: true, secrets: true, network: true },
      takesLists: true,
    },
  };
}

function stringsOf(object: JsonObject): Env {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, String(value)]));
}

function httpHooks(hooks: unknown): JsonObject[] {
  const handlers = Object.values(objectOf(hooks))
    .flatMap(objectsOf)
    .flatMap((group) => objectsOf(group.hooks));
  return handlers.filter(({ type }) => type === "http");
}

/** The settings of every MCP server: the user's, the project's, the machine's, the lane's and those of plugins. */
function serversOf(cwd: string, args: readonly string[], env: Env): unknown[] {
  const state = settingsIn(stateFile(env));
  const installed = objectOf(settingsIn(join(userFolder(env), "plugins/installed_plugins.json")).plugins);
  const plugins = Object.values(installed)
    .flatMap(objectsOf)
    .flatMap(({ installPath }) => stringOf(installPath) ?? []);
  const first = args.findIndex((arg) => arg.startsWith("--mcp-config"));
  const given = first < 0 ? [] : args.slice(first).map((arg) => arg.replace(/^--mcp-config=/, ""));
  return [
    state.mcpServers,
    objectOf(objectOf(state.projects)[cwd]).mcpServers,
    ...[cwd, ...plugins].map((folder) => settingsIn(join(folder, ".mcp.json"))),
    settingsIn(join(MANAGED_FOLDER, "managed-mcp.json")),
    ...given.map((arg) => parseObject(arg) ?? settingsIn(resolve(cwd, arg))),
  ];
}

/** The CLI adds these lists to the person's own. It sends its HTTP hooks through its sandbox's proxy too. */
export function ownSandboxSettings({ write, readOnly, hide, hosts }: SandboxLists, hookUrl: string): JsonObject {
  return {
    enabled: true,
    failIfUnavailable: true,
    allowUnsandboxedCommands: false,
    filesystem: {
      allowWrite: write,
      denyWrite: readOnly.filter((path) => !write.some((each) => each.startsWith(`${path}/`))),
      denyRead: hide,
    },
    network: {
      allowLocalBinding: true,
      strictAllowlist: hosts !== null,
      allowedDomains: [...(hosts ?? []), new URL(hookUrl).host],
    },
  };
}
