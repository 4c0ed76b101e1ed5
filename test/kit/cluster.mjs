import { execFileSync } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import pg from "pg";

const DEBIAN = "/usr/lib/postgresql";
const folders = [
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : []),
  ...(process.env.PATH ?? "").split(delimiter),
];
const bin = folders.find((folder) => existsSync(join(folder, "initdb")));

export const hasPostgres = bin !== undefined;

export const PSQL = bin && join(bin, "psql");
export const PG_DUMP = bin && join(bin, "pg_dump");

/**
 * A throwaway cluster that listens on a socket in its own folder, and with `port` on loopback too. `files` go into its
 * data folder, and with a `server.crt` among them it offers TLS.
 */
export function startCluster({ durable = false, port = undefined, files = {} } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "belay-pg-"));
  // PostgreSQL refuses to run as root.
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const run = (program, ...args) =>
    execFileSync(join(bin, program), args, { ...user, cwd: folder, env: {}, stdio: "ignore" });
  const network = port ? `-c listen_addresses=127.0.0.1 -p ${port}` : "-c listen_addresses=";
  const start = () =>
    run(
      "pg_ctl",
      "start",
      "-w",
      "-D",
      "data",
      "-l",
      "log",
      "-o",
      `-k ${folder} ${network} -c fsync=${durable} -c ssl=${"server.crt" in files}`,
    );
  const stop = () => run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate");
  const urlOf = (database) => `postgres://belay@/${database}?host=${folder}${port ? `&port=${port}` : ""}`;
  run("initdb", "-D", "data", "-U", "belay", "-A", "trust", "-E", "UTF8", "--no-sync");
  for (const [name, content] of Object.entries(files)) {
    const file = join(folder, "data", name);
    writeFileSync(file, content, { mode: 0o600 });
    if (user.uid) chownSync(file, user.uid, user.gid);
  }
  start();
  let databases = 0;
  return {
    start,
    stop,
    async freshUrl() {
      const name = `test_${databases++}`;
      const client = new pg.Client(urlOf("postgres"));
      await client.connect();
      await client.query(`create database ${name}`).finally(() => client.end());
      return urlOf(name);
    },
    remove() {
      stop();
      rmSync(folder, { recursive: true });
    },
  };
}
