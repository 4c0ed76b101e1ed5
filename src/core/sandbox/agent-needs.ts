// What an agent CLI needs in a sandbox, in vendor-neutral form.
import type { Env } from "../machine.ts";
import { type Address, addressesIn } from "./addresses.ts";
import type { Held } from "./settings.ts";

/** One of the CLI's own folders, such as ~/.claude. The other fields name entries of it. */
export interface AgentFolder {
  path: string;
  /** The folders of conversations and plans, which outlive the job. */
  lasting: readonly string[];
  /** Files that the CLI replaces when it refreshes its login. */
  logins: readonly string[];
  /** For a login file that can also bring settings: whether a change that was made in the sandbox may leave it. */
  isRefresh?(before: string | null, after: string): boolean;
  /** Files that the CLI must be able to replace, but that also hold settings. Each launch gets a copy that is dropped. */
  copied?: readonly string[];
  /** What a missing settings file is shown as. Null is a folder. */
  settings: Readonly<Record<string, string | null>>;
  /** Logs, locks and the like, which the CLI must write. Each launch begins without them. */
  ownState: RegExp;
}

/**
 * How a CLI's file tools write. `readFirst` refuses a file that exists until the agent has read it. `replace` renames a
 * new file onto the old one, unless that has a second name.
 */
export type WriteStyle = "inPlace" | "readFirst" | "replace";

export interface AgentNeeds {
  folders: readonly AgentFolder[];
  /** Hidden paths that its login needs. */
  read: readonly string[];
  /** Globs of the variables of its login and of its MCP servers. */
  variables: readonly string[];
  /** Its provider's hosts, written as in the setting `hosts`. */
  hosts: readonly string[];
  /** What its settings name: a gateway, a local model, MCP servers. */
  addresses: readonly Address[];
  /** Hosts that it tries and can do without. */
  quietHosts: readonly string[];
  /** The variables that its own settings give it. */
  env: Env;
  writeStyle: WriteStyle;
  /** Null if it has no sandbox of its own. One that takes no lists lets commands write only the workspace. */
  ownSandbox: { isOn: boolean; held: Held; takesLists: boolean } | null;
}

export const NO_NEEDS: AgentNeeds = {
  folders: [],
  read: [],
  variables: [],
  hosts: [],
  addresses: [],
  quietHosts: [],
  env: {},
  writeStyle: "inPlace",
  ownSandbox: null,
};

/** The lists for an agent's own sandbox. Paths are absolute. */
export interface SandboxLists {
  write: readonly string[];
  readOnly: readonly string[];
  hide: readonly string[];
  /** Null if the network is open. */
  hosts: readonly string[] | null;
}

/** The variables that some settings mention, and the addresses in those settings or in those variables. */
export function mentionedIn(settings: unknown, env: Env): Pick<AgentNeeds, "variables" | "addresses"> {
  const text = JSON.stringify(settings, (_, value) => (typeof value === "bigint" ? Number(value) : value)) ?? "";
  const variables = [...new Set(text.match(/[A-Za-z_]\w*/g))].filter((name) => Object.hasOwn(env, name));
  const values = variables.filter((name) => !/proxy/i.test(name)).map((name) => env[name] ?? "");
  return { variables, addresses: [text, ...values].flatMap(addressesIn) };
}
