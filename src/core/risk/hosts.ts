import type { Invocation } from "./entry.ts";

const LOOPBACK = /^(localhost|[\w.-]+\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\]|::1|)$/;

/** Takes a URL or a bare host. A socket path has no host, and so is local. */
export function isLocal(address: string): boolean {
  const authority = address.replace(/^[a-z][\w+:]*:\/\//i, "").split(/[/?#]/)[0] ?? "";
  return LOOPBACK.test(authority.slice(authority.lastIndexOf("@") + 1).replace(/:[^:\]]*$/, ""));
}

/** Whether the command's own words or variables name a database that other people use. */
export function aimsAtSharedData({ words, scope }: Invocation, hosts: readonly string[] = []): boolean {
  const valuesOf = (name: RegExp) =>
    [...scope.variables].filter(([key]) => name.test(key)).map(([, { value }]) => value);
  const addresses = [
    ...hosts,
    ...words.filter((word) => /^\S{1,40}:\/\//.test(word)),
    ...valuesOf(/^(DATABASE_URL|PGHOST|DB_HOST|MYSQL_HOST)$/),
  ];
  return (
    addresses.some((address) => !isLocal(address.replace(/^--[\w-]+=/, ""))) ||
    [...words, ...valuesOf(/_ENV$|SETTINGS/)].some((word) => /(^|[=._-])(prod|production|staging)$/.test(word))
  );
}
