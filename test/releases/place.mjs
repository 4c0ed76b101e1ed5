import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import pg from "pg";

export const STORES = join(import.meta.dirname, "../fixtures/stores");
/** In a PostgreSQL fixture, the dump of the database. */
export const DUMP = "store.sql";
const THIS_CHECKOUT = join(import.meta.dirname, "../..");

export function fixtureName(version, engine) {
  return engine === "sqlite" ? `${version}.tar.gz` : `${version}.${engine}.tar.gz`;
}

export function engineOf(name) {
  return name.endsWith(".postgres.tar.gz") ? "postgres" : "sqlite";
}

export function unpack(name, folder) {
  execFileSync("tar", ["-xzpf", join(STORES, name), "-C", folder]);
}

/** Fills an empty database from the dump of a fixture that was unpacked into `folder`. */
export async function loadDump(folder, url) {
  const client = new pg.Client(url);
  await client.connect();
  await client.query(readFileSync(join(folder, DUMP), "utf8")).finally(() => client.end());
}

/**
 * Gives a function that runs the command built in `checkout` and returns its JSON. A store holds absolute paths and
 * names, so the command runs as the user "sam" on the host "example", with `folder` mounted at /srv.
 */
export function belayIn(folder, { checkout = THIS_CHECKOUT, databaseUrl = undefined } = {}) {
  const mounts = ["--dev-bind", "/", "/", "--bind", folder, "/srv", "--chdir", "/srv/shop"];
  const accounts = join(folder, "passwd");
  writeFileSync(accounts, `sam:x:${process.getuid()}:${process.getgid()}::/srv:/bin/sh\n`);
  const names = ["--unshare-uts", "--hostname", "example", "--ro-bind", accounts, "/etc/passwd"];
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: "/srv",
    TMPDIR: "/srv",
    BELAY_HOME: "/srv/state",
    BELAY_DATABASE_URL: databaseUrl,
  };
  const program = [process.execPath, join(checkout, "dist/belay.cjs")];

  function run(argv, more) {
    const options = { env: { ...env, ...more }, encoding: "utf8" };
    const { stdout, stderr } = spawnSync("bwrap", [...mounts, ...names, ...argv], options);
    if (!stdout) throw new Error(stderr);
    return stdout;
  }

  function belay([command, ...args], more = {}) {
    const own = args.includes("--") ? args.indexOf("--") : args.length;
    return JSON.parse(run([...program, command, ...args.toSpliced(own, 0, "--json")], more));
  }

  /** Gives all that the terminal showed. */
  belay.atTerminal = (args) => {
    const line = [...program, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
    return run(["script", "--quiet", "--command", line, "/dev/null"], {});
  };
  return belay;
}
