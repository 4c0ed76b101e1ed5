// What OpenCode needs in Belay's sandbox.
import { dirname, resolve } from "node:path";
import { objectOf, parseObject } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { addressesIn } from "../../core/sandbox/addresses.ts";
import { type AgentNeeds, mentionedIn } from "../../core/sandbox/agent-needs.ts";
import type { Placement } from "../agent.ts";
import { cloudNeeds } from "../clouds.ts";
import { JOB_DATABASES } from "./conversations.ts";
import { configFolder, dataFolder, homeFolder, stateFolder } from "./paths.ts";
import { describeProviders, loginsOf, providersInUse } from "./providers.ts";
import { managedSettings, ownSettings, type SettingsFile } from "./settings.ts";

const CATALOGUE_HOST = "models.opencode.ai";

export function sandboxNeeds(placement: Placement): AgentNeeds {
  const { cwd, env } = placement;
  const files = [...ownSettings(cwd, env), ...managedSettings(env)];
  const ids = providersInUse(placement, files);
  const providers = describeProviders(ids, env);
  const uses = (prefix: string): boolean => ids.some((id) => id.startsWith(prefix));
  const cloud = cloudNeeds({ aws: uses("amazon-bedrock"), google: uses("google-vertex"), azure: uses("azure") }, env);
  const named = mentionedIn(
    files.map(({ settings }) => [ids.map((id) => objectOf(settings.provider)[id]), settings.mcp]),
    env,
  );
  // A login to an organisation's server has that server's URL for its name.
  const urls = [...providers.flatMap((each) => each.urls), ...Object.keys(loginsOf(env)), env.OPENCODE_MODELS_URL];
  return {
    folders: [
      {
        path: dataFolder(env),
        lasting: [JOB_DATABASES],
        logins: ["auth.json", "mcp-auth.json"],
        isRefresh: (before, after) => accountsIn(after).every((account) => accountsIn(before).includes(account)),
        settings: {},
        ownState: /^/,
      },
      { path: stateFolder(env), lasting: [], logins: [], settings: {}, ownState: /^(?!model\.json$)/ },
    ],
    read: [configFolder(env), ...files.flatMap((file) => includedFiles(file, env)), ...cloud.read],
    variables: ["OPENCODE_*", ...providers.flatMap((each) => each.variables), ...cloud.variables, ...named.variables],
    hosts: [CATALOGUE_HOST, ...cloud.hosts, ...(uses("azure") ? ["*.openai.azure.com"] : [])],
    addresses: [...addressesIn(urls.join(" ")), ...named.addresses],
    quietHosts: [],
    env: {},
    writeStyle: "inPlace",
    ownSandbox: null,
  };
}

/** A new account could send later runs to another server, and one of the type `wellknown` brings settings and plugins. */
function accountsIn(text: string | null): string[] {
  return Object.entries(parseObject(text ?? "") ?? {}).map(([name, login]) => {
    const { type, enterpriseUrl } = objectOf(login);
    return JSON.stringify([name, type, enterpriseUrl]);
  });
}

/** What `{file:…}` brings into the person's own settings, such as a key. A project must not open hidden files so. */
function includedFiles({ file, settings }: SettingsFile, env: Env): string[] {
  if (dirname(file) !== configFolder(env) && file !== env.OPENCODE_CONFIG) return [];
  const paths = [...JSON.stringify(settings).matchAll(/\{file:([^}]+)\}/g)].map(([, path = ""]) => path);
  return paths.map((path) => resolve(dirname(file), path.replace(/^~(?=\/)/, homeFolder(env))));
}
