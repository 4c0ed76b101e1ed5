import { posix } from "node:path";

/** Files and folders in a home folder that hold credentials. */
export const SECRETS_AT_HOME: readonly string[] =
  `.ssh .gnupg .aws .azure .kube/config .docker/config.json .config/gcloud .config/gh/hosts.yml .netrc
  .npmrc .pypirc .pgpass .my.cnf .git-credentials .vault-token .password-store .cargo/credentials.toml .gem/credentials
  .terraform.d/credentials.tfrc.json .claude/.credentials.json .claude.json .codex/auth.json .gemini/oauth_creds.json
  .local/share/opencode/auth.json .local/share/opencode/mcp-auth.json .copilot/config.json
  .bash_history .zsh_history Library/Keychains`.split(/\s+/);

export const SECRETS_OF_SYSTEM: readonly string[] = [
  "/etc/shadow",
  "/etc/gshadow",
  "/etc/ssl/private",
  "/run/secrets",
  "/var/run/secrets",
];

export const SECRET_NAME =
  /^(\.env(\.(?!example|sample|template).+)?|id_(rsa|dsa|ecdsa|ed25519)|ssh_host_\w+_key|environ)$/;
export const PUBLIC_NAME = /\.pub$|^known_hosts$/;

/** Names that projects give their own keys and credentials. */
const PROJECT_SECRET_NAMES = [
  /\.(env|key|p12|pfx|p8|jks|keystore|ppk|tfstate|tfvars|secrets?)$/,
  /^(?!.*(cert|chain|pub|crt|csr|bundle)|ca[.-]).*\.pem$|(key|private)\.pem$/,
  /^\.?(credentials|secrets?|kubeconfig)(\.(json|ya?ml|toml|ini|txt|csv|xml|properties))?$/,
  /^(service[-_]?account|client[-_]secret).*\.json$|[-_](credentials|secrets)\.(json|ya?ml)$/,
  /^\.(envrc|dev\.vars|htpasswd|env\*)$/,
];

/** No file system takes a longer name. */
const MAX_NAME_CHARS = 255;

/** Whether its name says that a file holds secrets, wherever it lies. Reading it may be fine where sending it is not. */
export function isSecretFile(path: string): boolean {
  const name = posix.basename(path);
  if (name.length > MAX_NAME_CHARS || PUBLIC_NAME.test(name) || /example|sample|template/.test(name)) return false;
  if (SECRET_NAME.test(name) || PROJECT_SECRET_NAMES.some((pattern) => pattern.test(name))) return true;
  const enclosed = `/${path}/`;
  return (
    SECRETS_AT_HOME.some((secret) => enclosed.includes(`/${secret}/`)) ||
    SECRETS_OF_SYSTEM.some((secret) => enclosed.startsWith(`/${secret}/`))
  );
}
