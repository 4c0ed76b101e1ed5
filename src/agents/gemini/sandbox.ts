// What Gemini CLI needs in Belay's sandbox.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseEnv } from "node:util";
import { objectOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { addressesIn } from "../../core/sandbox/addresses.ts";
import { type AgentNeeds, mentionedIn } from "../../core/sandbox/agent-needs.ts";
import type { Placement } from "../agent.ts";
import { cloudNeeds } from "../clouds.ts";
import { settingsFile, userFolder } from "./paths.ts";
import { billingOf, overridingFiles, readSettings, settingIn } from "./settings.ts";

const HOSTS = ["generativelanguage", "cloudcode-pa", "oauth2", "www"].map((name) => `${name}.googleapis.com`);
const FOLDERS = ["agents", "commands", "extensions", "policies", "skills"];

export function sandboxNeeds({ cwd, env: given }: Placement): AgentNeeds {
  const folder = userFolder(given);
  const envFiles = [join(dirname(folder), ".env"), join(folder, ".env")].filter(existsSync);
  const own: Env = Object.assign({}, ...envFiles.map((file) => parseEnv(readFileSync(file, "utf8"))));
  const env = { ...own, ...given };
  const files = [...overridingFiles(cwd, env), settingsFile("user", env)];
  const settings = [...files, ...extensionFiles(folder)].map(readSettings);
  const servers = mentionedIn(
    settings.map(({ mcpServers, telemetry }) => [mcpServers, objectOf(telemetry).otlpEndpoint]),
    env,
  );
  const cloud = cloudNeeds({ google: /Vertex|Google Cloud/.test(billingOf(cwd, env) ?? "") }, env);
  const endpoints = `${env.GOOGLE_GEMINI_BASE_URL} ${env.GOOGLE_VERTEX_BASE_URL} ${env.CODE_ASSIST_ENDPOINT}`;
  // The CLI also takes its key from a `.env` in the home folder, which is otherwise hidden.
  const keyFiles = envFiles.filter((file) => /^\s*(export )?(GEMINI|GOOGLE)_/m.test(readFileSync(file, "utf8")));
  return {
    folders: [
      {
        path: folder,
        lasting: ["tmp", "history"],
        logins: [
          "oauth_creds.json",
          "google_accounts.json",
          "mcp-oauth-tokens.json",
          "gemini-credentials.json",
          "projects.json",
        ],
        settings: {
          "settings.json": "{}",
          "GEMINI.md": "",
          ...Object.fromEntries(FOLDERS.map((name) => [name, null])),
        },
        ownState: /^(state\.json|.*\.lock|logs?)$/,
      },
    ],
    read: [...keyFiles, ...cloud.read],
    variables: ["GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN", ...cloud.variables, ...servers.variables],
    hosts: [...HOSTS, ...cloud.hosts],
    addresses: [...addressesIn(endpoints), ...servers.addresses],
    quietHosts: ["play.googleapis.com", "metadata.google.internal", "169.254.169.254"],
    env: {},
    writeStyle: "replace",
    ownSandbox: {
      isOn: settingIn(files, "security", "toolSandboxing")?.value === true,
      held: { files: true, secrets: false, network: false },
      takesLists: false,
    },
  };
}

function extensionFiles(folder: string): string[] {
  const extensions = join(folder, "extensions");
  return existsSync(extensions)
    ? readdirSync(extensions).map((name) => join(extensions, name, "gemini-extension.json"))
    : [];
}
