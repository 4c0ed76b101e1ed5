// Where Belay's own store and dashboards listen. No job may reach those.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../../core/machine.ts";
import { type Address, isLoopback } from "../../core/sandbox/addresses.ts";
import { entriesOf, makePrivateFolder, PRIVATE_FILE } from "../files.ts";
import { homeOf } from "../home.ts";

function folderOf(env: Env): string {
  return join(homeOf(env), "dashboards");
}

/** Returns the function that takes the note back. */
export function noteDashboard(port: number, env: Env): () => void {
  const file = join(folderOf(env), `${port}-${process.pid}`);
  makePrivateFolder(folderOf(env));
  writeFileSync(file, "", { mode: PRIVATE_FILE });
  return () => rmSync(file, { force: true });
}

export function dashboardPorts(env: Env): number[] {
  if (!existsSync(folderOf(env))) return [];
  const notes = entriesOf(folderOf(env)).map(({ name }) => name.split("-"));
  return notes.filter(([, pid]) => existsSync(`/proc/${pid}`)).map(([port]) => Number(port));
}

/** Null for SQLite. `host` may be the folder of a socket file. */
function storeOf({ BELAY_DATABASE_URL: url, PGHOST, PGPORT }: Env): Address | null {
  if (!url) return null;
  const [, inUrl = "", portInUrl] = /^\w+:\/\/(?:[^/]*@)?(\[[^\]]*\]|[^:/?]*)(?::(\d+))?/.exec(url) ?? [];
  const parameters = new URLSearchParams(url.split("?")[1]);
  return {
    host: parameters.get("host") || decodeURIComponent(inUrl) || PGHOST || "localhost",
    port: Number(parameters.get("port") || portInUrl || PGPORT || 5432),
  };
}

/** A store that is reached through a socket file may listen on loopback too. */
export function storeAddress(env: Env): Address[] {
  const store = storeOf(env);
  return store ? [{ ...store, host: store.host.startsWith("/") ? "localhost" : store.host.toLowerCase() }] : [];
}

/** Where the socket file of a store on this machine may be. */
export function storeSockets(env: Env): string[] {
  const store = storeOf(env);
  const isFolder = store?.host.startsWith("/");
  if (!store || !(isFolder || isLoopback(store.host))) return [];
  const folders = ["/run/postgresql", "/tmp", ...(isFolder ? [store.host] : [])];
  return folders.map((folder) => join(folder, `.s.PGSQL.${store.port}`));
}
