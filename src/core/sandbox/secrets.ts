// What the sandbox hides: files, sockets and variables.
import { isTelling, looksSecret, passwordsIn, secretsInEnvironment } from "../audit/variables.ts";
import type { Env } from "../machine.ts";
import { matchesName } from "../risk/wildcard.ts";
import { SECRETS_AT_HOME } from "../shell/secret-files.ts";
import { MIRROR_VARIABLE, REGISTRY_FILES } from "./usual-hosts.ts";

const BROWSER_PROFILES = [
  ".mozilla",
  ".thunderbird",
  ".librewolf",
  ".pki",
  ".config/mozilla",
  ".config/google-chrome",
  ".config/google-chrome-beta",
  ".config/chromium",
  ".config/BraveSoftware",
  ".config/microsoft-edge",
  ".config/vivaldi",
  ".config/opera",
  "snap/firefox",
  "snap/chromium",
  ".var/app",
  "Library/Cookies",
  "Library/Safari",
  "Library/Application Support/Firefox",
  "Library/Application Support/Google/Chrome",
  "Library/Application Support/BraveSoftware",
  "Library/Application Support/Microsoft Edge",
];

const MORE_SECRETS = `.env .envrc .kube .docker .colima .lima .orbstack .oci .boto .s3cfg .databrickscfg .terraformrc
  .mylogin.cnf .pg_service.conf .cargo/credentials .composer/auth.json .pulumi/credentials.json .fly/config.yml
  .cache/huggingface/token .cache/huggingface/stored_tokens .huggingface/token .m2/settings-security.xml .1password
  .config/git/credentials .config/hub .config/glab-cli .config/github-copilot .config/op .config/1Password
  .config/Bitwarden .config/rclone .config/doctl .config/hcloud .config/stripe .config/netlify .config/sops
  .config/containers/auth.json .config/composer/auth.json .config/pypoetry/auth.toml .config/.wrangler
  .config/Slack .config/discord .config/Signal .local/share/keyrings .local/share/kwalletd .local/share/com.vercel.cli
  .local/share/fish/fish_history .psql_history .mysql_history .python_history .node_repl_history .Xauthority`.split(
  /\s+/,
);

/** Relative to the home folder. */
export const HIDDEN_AT_HOME: readonly string[] = [...SECRETS_AT_HOME, ...MORE_SECRETS, ...BROWSER_PROFILES].filter(
  (path) => !REGISTRY_FILES.includes(path),
);

/** Tools need these, so a job sees a copy without the tokens. A login shell would set the hidden variables again. */
export const FILTERED_AT_HOME: readonly string[] = [
  ...REGISTRY_FILES,
  ".gitconfig",
  ".config/git/config",
  ".profile",
  ".bashrc",
  ".bash_profile",
  ".bash_aliases",
  ".config/fish/config.fish",
  ".zshenv",
  ".zprofile",
  ".zshrc",
];

/** The server behind each of these would act outside the sandbox for whoever reaches it. */
export const SYSTEM_SOCKETS: readonly string[] = [
  "/run/docker.sock",
  "/var/run/docker.sock",
  "/run/docker",
  "/run/containerd",
  "/run/podman",
  "/run/libvirt",
  "/run/dbus",
  "/run/screen",
  "/run/snapd.socket",
  "/run/systemd/private",
  "/run/systemd/resolve/io.systemd.Resolve",
  "/var/snap/lxd/common/lxd/unix.socket",
  "/var/lib/incus/unix.socket",
  "/tmp/.X11-unix",
];

const SOCKET_VARIABLE = /^(SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO|DBUS_SESSION_BUS_ADDRESS|VSCODE_(GIT_)?IPC_\w+)$/;
const USER_IN_URL = /(?<=:\/\/)[^\s/"']{1,500}@/g;

function holdsSecret(name: string, value: string): boolean {
  if (name.startsWith("BELAY_") || value === "") return false;
  const secrets = secretsInEnvironment({ [name]: value });
  // Under a secret's name even a short word is one, but a switch or a count is not.
  return looksSecret(name) ? secrets.length > 0 && !/^(true|false|\d{1,5})$/i.test(value) : secrets.some(isTelling);
}

/** The environment without its secrets, and the names that lost their values. `kept` are globs of names. */
export function withoutSecrets(env: Env, kept: readonly string[]): { env: Env; hidden: string[] } {
  const left: Record<string, string | undefined> = { ...env };
  const hidden: string[] = [];
  for (const [name, value = ""] of Object.entries(env)) {
    if (kept.some((glob) => matchesName(glob, name))) continue;
    if (SOCKET_VARIABLE.test(name)) left[name] = undefined;
    if (!holdsSecret(name, value)) continue;
    const address = value.replace(USER_IN_URL, "");
    const isMirror = MIRROR_VARIABLE.test(name) && !looksSecret(name) && !holdsSecret(name, address);
    left[name] = isMirror ? address : undefined;
    hidden.push(name);
  }
  return { env: left, hidden };
}

/** The last part of a key names its value, as in `//registry.example.com/:_authToken=…` and `export GH_TOKEN=…`. */
const ASSIGNMENT = /^(\s*)(export\s+)?(?:[^\s=]{0,300}[:/])?["']?([\w.-]{1,100})["']?\s*(?:=|:\s)\s*(\S.*)$/;
const SECRET_KEY = /^(npmAuthIdent|extraheader|BUNDLE_\w+__(COM|ORG|IO|NET|DEV))$/i;
const SECRET_ELEMENT =
  /(<(?:password|passphrase)>|<name>[\w-]{0,40}(?:token|authorization)<\/name>\s*<value>)[^<]*|(key="(?:ClearText)?Password" value=")[^"]*/gi;
/** Anywhere in a line, even in a comment: `NAME=value`, fish's `set -x NAME value` and Yarn's `"NAME" "value"`. */
const PAIR =
  /(?<![\w$])(set -\w{1,5} )?(\w{1,100})(=|" |(?<=set -\w{1,5} \w{1,100}) )("[^"$`\\]*"|'[^']*'|[^\s"'$`\\;&|()]+(?![^\s"';&|)]))/g;

/** In a script the name goes too, since an empty variable would take the place of one that the settings pass on. */
function withoutPairs(line: string, isScript: boolean): string {
  return line.replace(PAIR, (whole, set = "", name: string, sign: string, value: string) => {
    const isSecret = looksSecret(name) && holdsSecret(name, value.replace(/^["']|["']$/g, ""));
    // A quoted value may have pairs of its own, as an alias does.
    if (!isSecret) return /^["']/.test(value) ? `${set}${name}${sign}${withoutPairs(value, isScript)}` : whole;
    return `${set}${isScript ? "_hidden" : name}${sign}${sign === '" ' ? '""' : ""}`;
  });
}

/** A tool's settings, or a shell's start-up file, with its addresses and without its tokens. */
export function withoutTokens(text: string, isScript: boolean): string {
  const lines = text.split("\n").map((line) => {
    const [, indent = "", , name = "", value = ""] = ASSIGNMENT.exec(line.trimEnd()) ?? [];
    const bare = value.replace(/^["']|["']$/g, "");
    const isSecret = SECRET_KEY.test(name) || (looksSecret(name) && holdsSecret(name, bare));
    // A shell's `if` may not be empty.
    if (isSecret && !/(\\|[({[])$/.test(value)) return isScript ? `${indent}:` : "";
    return withoutPairs(passwordsIn(line).length > 0 ? line.replace(USER_IN_URL, "") : line, isScript);
  });
  return lines.join("\n").replace(SECRET_ELEMENT, "$1$2");
}
