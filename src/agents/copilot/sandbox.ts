// What Copilot CLI needs in Belay's sandbox. The copy of itself that it unpacks is in ~/.cache, which every job sees.
import { addressesIn } from "../../core/sandbox/addresses.ts";
import { type AgentNeeds, mentionedIn } from "../../core/sandbox/agent-needs.ts";
import type { Placement } from "../agent.ts";
import { STATE_FILE, USER_SETTINGS, userFolder } from "./paths.ts";
import { projectMcpServers, userMcpServers } from "./settings.ts";

const HOSTS = ["*.githubcopilot.com", "github.com", "api.github.com"];

export function sandboxNeeds({ cwd, env }: Placement): AgentNeeds {
  // A repository may name any variable, so only the person's own servers are given the ones that they mention.
  const servers = mentionedIn(userMcpServers(env), env);
  const projectAddresses = mentionedIn(projectMcpServers(cwd), {}).addresses;
  const endpoints = `${env.COPILOT_PROVIDER_BASE_URL} ${env.OTEL_EXPORTER_OTLP_ENDPOINT}`;
  const enterprise = (env.COPILOT_GH_HOST || env.GH_HOST)?.replace(/^https?:\/\/|\/$/g, "");
  return {
    folders: [
      {
        path: userFolder(env),
        lasting: ["session-state"],
        logins: [],
        // The CLI exits if it cannot replace this file. Its login is there, but beside settings that no job may change.
        copied: [STATE_FILE],
        settings: USER_SETTINGS,
        ownState: /^(logs|ide|plugin-data|session-store\.db.*|.*\.lock)$/,
      },
    ],
    read: [],
    // The CLI would also sign in with GH_TOKEN or GITHUB_TOKEN, but those usually let a script push and publish.
    variables: ["COPILOT_*", ...servers.variables],
    hosts: [...HOSTS, ...(enterprise ? [enterprise, `*.${enterprise}`] : [])],
    addresses: [...addressesIn(endpoints), ...servers.addresses, ...projectAddresses],
    quietHosts: ["collector.github.com", "copilot-telemetry.githubusercontent.com", "default.exp-tas.com"],
    env: {},
    writeStyle: "readFirst",
    // It has one, but Belay cannot give it lists.
    ownSandbox: null,
  };
}
