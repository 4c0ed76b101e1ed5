// The mirrors, private registries and local services that a machine or a project is set up to use.
import { join } from "node:path";
import { isEnvFile } from "../../core/audit/secret-files.ts";
import type { Env } from "../../core/machine.ts";
import { type Address, addressesIn, isLoopback, portsInEnvFile } from "../../core/sandbox/addresses.ts";
import {
  MIRROR_VARIABLE,
  REGISTRY_FILE_VARIABLE,
  REGISTRY_FILES,
  registryLines,
  SYSTEM_REGISTRY_FILES,
} from "../../core/sandbox/usual-hosts.ts";
import { entriesOf } from "../files.ts";
import { readSmallFile } from "../read-small-file.ts";
import { inHome } from "./covers.ts";

const MAX_FILE_BYTES = 1024 * 1024;
/** A URL in one of these is a registry only on a line that says so. */
const MANIFESTS = ["requirements.txt", "pyproject.toml", "Pipfile", "Gemfile"];
const REGISTRY_LINE = /^\s*(-i |--(extra-)?index-url|--find-links|url ?=|(extra-)?index-url ?=|source )/;

function textOf(file: string): string {
  return readSmallFile(file, MAX_FILE_BYTES) ?? "";
}

export function machineMirrors(home: string, env: Env): Address[] {
  const valuesOf = (name: RegExp): string[] =>
    Object.entries(env).flatMap(([each, value = ""]) => (name.test(each) ? [value] : []));
  const files = [...inHome(REGISTRY_FILES, home, env), ...SYSTEM_REGISTRY_FILES, ...valuesOf(REGISTRY_FILE_VARIABLE)];
  return [...valuesOf(MIRROR_VARIABLE), ...files.map((file) => registryLines(textOf(file)))].flatMap(addressesIn);
}

/** A job can edit these files, so they are read when it is submitted. `env` may name a local database too. */
export function projectAddresses(folder: string, env: Env): Address[] {
  const registries = REGISTRY_FILES.map((name) => registryLines(textOf(join(folder, name))));
  const sources = MANIFESTS.flatMap((name) => textOf(join(folder, name)).split("\n")).filter((line) =>
    REGISTRY_LINE.test(line),
  );
  const envFiles = entriesOf(folder).filter(({ name }) => isEnvFile(name));
  const ports = envFiles.flatMap(({ name }) => portsInEnvFile(textOf(join(folder, name))));
  const databases = addressesIn(`${env.DATABASE_URL} ${env.REDIS_URL}`).filter(({ host }) => isLoopback(host));
  const all = [
    ...[...registries, ...sources].flatMap(addressesIn),
    ...databases,
    ...ports.map((port) => ({ host: "localhost", port })),
  ];
  return [...new Map(all.map((each) => [`${each.host}:${each.port}`, each])).values()];
}
