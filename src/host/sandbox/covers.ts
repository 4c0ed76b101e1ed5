// Hides secrets, by showing an empty or a filtered copy in their place.
import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { shortDigest } from "../../core/digest.ts";
import type { Env } from "../../core/machine.ts";
import { below } from "../../core/paths.ts";
import type { Mount } from "../../core/sandbox/mounts.ts";
import { FILTERED_AT_HOME, HIDDEN_AT_HOME, SYSTEM_SOCKETS, withoutTokens } from "../../core/sandbox/secrets.ts";
import { REGISTRY_FILE_VARIABLE } from "../../core/sandbox/usual-hosts.ts";
import { SECRETS_OF_SYSTEM } from "../../core/shell/secret-files.ts";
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
  return [...inHome(HIDDEN_AT_HOME, home, env), ...SECRETS_OF_SYSTEM, ...pathsIn(env, CREDENTIALS_VARIABLE)];
}

export function filteredPaths(home: string, env: Env): string[] {
  return [...inHome(FILTERED_AT_HOME, home, env), ...pathsIn(env, REGISTRY_FILE_VARIABLE)];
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

/** Empty for a file that holds no token. */
export function filteredCoverOf(given: string, folder: string): Mount[] {
  const text = readSmallFile(given, MAX_SETTINGS_BYTES);
  const filtered = text && withoutTokens(text, /\/\.(\w*profile|bashrc|zsh\w+)$/.test(given));
  if (filtered === null || filtered === text) return [];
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
