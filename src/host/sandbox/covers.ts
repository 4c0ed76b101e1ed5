// Hides secrets, by showing an empty or a filtered copy in their place.
import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { shortDigest } from "../../core/digest.ts";
import type { Env } from "../../core/machine.ts";
import { below } from "../../core/paths.ts";
import type { Mount } from "../../core/sandbox/mounts.ts";
import { FILTERED_AT_HOME, HIDDEN_AT_HOME, SYSTEM_SOCKETS, withoutTokens } from "../../core/sandbox/secrets.ts";
import { REGISTRY_FILE_VARIABLE } from "../../core/sandbox/usual-hosts.ts";
import { SECRETS_OF_SYSTEM } from "../../core/shell/secret-files.ts";
import { expandHome } from "../../core/shell/text.ts";
import { createFile, entriesOf, makePrivateFolder, PRIVATE_FILE } from "../files.ts";
import { readSmallFile } from "../read-small-file.ts";
import { realPath } from "../real-path.ts";
import { storeSockets } from "./belay-ports.ts";

const MAX_SETTINGS_BYTES = 1024 * 1024;

/** Variables that move a file of credentials, or name one. */
const CREDENTIALS_VARIABLE =
  /^(AWS_(SHARED_CREDENTIALS|CONFIG|WEB_IDENTITY_TOKEN)_FILE|GOOGLE_APPLICATION_CREDENTIALS|CLOUDSDK_CONFIG|AZURE_CONFIG_DIR|KUBECONFIG|DOCKER_CONFIG|GH_CONFIG_DIR|GNUPGHOME|NETRC|PGPASSFILE|PASSWORD_STORE_DIR|SOPS_AGE_KEY_FILE|XAUTHORITY)$/;

function pathsIn(env: Env, name: RegExp): string[] {
  const values = Object.entries(env).flatMap(([each, value = ""]) => (name.test(each) ? value.split(":") : []));
  return values.filter((path) => path.startsWith("/"));
}

/** Each path in the home folder, and also where an XDG variable or CARGO_HOME has moved it. */
export function inHome(paths: readonly string[], home: string, env: Env): string[] {
  const moved = { ".config": env.XDG_CONFIG_HOME, ".local/share": env.XDG_DATA_HOME, ".cargo": env.CARGO_HOME };
  return paths.flatMap((path) => [
    join(home, path),
    ...Object.entries(moved).flatMap(([usual, folder]) => {
      const rest = below(usual, path);
      return folder && rest ? [join(folder, rest)] : [];
    }),
  ]);
}

export function secretPaths(home: string, env: Env): string[] {
  const backups = entriesOf(home).flatMap(({ name }) => (name.startsWith(".claude.json.") ? join(home, name) : []));
  const history = inZshFolder([".zsh_history"], env);
  const named = pathsIn(env, CREDENTIALS_VARIABLE);
  return [...inHome(HIDDEN_AT_HOME, home, env), ...backups, ...history, ...SECRETS_OF_SYSTEM, ...named];
}

/** The files that a folder's links lead to, as when `~/.ssh/id_rsa` is kept in `~/dotfiles`. */
export function linkedFiles(folder: string): string[] {
  const links = entriesOf(folder).flatMap((entry) => (entry.isSymbolicLink() ? join(folder, entry.name) : []));
  // A link may also lead to a program, as those in `~/.docker` do.
  return links.filter((link) => existsSync(link) && statSync(link).isFile() && (statSync(link).mode & 0o111) === 0);
}

export function filteredPaths(home: string, env: Env): string[] {
  const ofZsh = inZshFolder([".zshenv", ".zprofile", ".zshrc"], env);
  const usual = [...inHome(FILTERED_AT_HOME, home, env), ...ofZsh, ...pathsIn(env, REGISTRY_FILE_VARIABLE)];
  const included = usual.filter((path) => /git\/?config$/.test(path)).flatMap((path) => includedBy(path, home));
  return [...new Set([...usual, ...included])];
}

function inZshFolder(names: readonly string[], { ZDOTDIR }: Env): string[] {
  return ZDOTDIR ? names.map((name) => join(ZDOTDIR, name)) : [];
}

function includedBy(gitSettings: string, home: string): string[] {
  const lines = (readSmallFile(gitSettings, MAX_SETTINGS_BYTES) ?? "").matchAll(
    /^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]+)/gim,
  );
  return [...lines].map(([, path = ""]) => resolve(dirname(gitSettings), expandHome(path.trim(), home)));
}

/** Socket files stay reachable through a read-only mount, and from another network namespace. */
export function socketPaths(env: Env): string[] {
  const agents = entriesOf("/tmp").flatMap(({ name }) => (/^ssh-\w+$/.test(name) ? [join("/tmp", name)] : []));
  const named = [
    env.SSH_AUTH_SOCK,
    env.DOCKER_HOST?.replace(/^unix:\/\//, ""),
    env.CONTAINER_HOST?.replace(/^unix:\/\//, ""),
  ];
  const given = named.flatMap((path) => (path?.startsWith("/") ? [path] : []));
  return [...SYSTEM_SOCKETS, ...agents, ...given, ...storeSockets(env)];
}

/** Paths must be real, and must exist. The copies are made in `folder`. */
export function coverOf(path: string, folder: string): Mount {
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
  const source = join(folder, shortDigest(`${isFolder} ${path}`));
  makePrivateFolder(isFolder ? source : folder);
  if (!existsSync(source)) writeFileSync(source, "", { mode: PRIVATE_FILE });
  return { path, kind: "cover", source };
}

/** Null for a file that cannot be read. */
export function filteredText(path: string): { text: string; filtered: string } | null {
  const text = readSmallFile(path, MAX_SETTINGS_BYTES);
  const isScript = /\/(\.(\w*profile|bash\w+|zsh\w+)|config\.fish)$/.test(path);
  return text === null ? null : { text, filtered: withoutTokens(text, isScript) };
}

/** Empty for a file that holds no token. */
export function filteredCoverOf(given: string, folder: string): Mount[] {
  const { text, filtered } = filteredText(given) ?? {};
  if (filtered === undefined || filtered === text) return [];
  const source = join(folder, shortDigest(`${given}\n${filtered}`));
  makePrivateFolder(folder);
  if (!existsSync(source)) createFile(source, filtered, PRIVATE_FILE);
  return [{ path: realPath(given), kind: "cover", source }];
}

/** A cover is read-only inside, so what is mounted in it needs its place made beforehand. */
export function makePlace(place: string, isFolder: boolean): void {
  mkdirSync(isFolder ? place : dirname(place), { recursive: true });
  if (!existsSync(place)) writeFileSync(place, "");
}
