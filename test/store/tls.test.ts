import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sql } from "kysely";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { systemClock } from "../../src/host/clock.ts";
import { parseAddress } from "../../src/store/postgres-address.ts";
import { openStore } from "../../src/store/store.ts";
import { hasPostgres, PSQL, startCluster } from "../kit/cluster.mjs";
import { describeNeeding } from "../kit/needs.ts";
import { makeProject } from "../kit/project.ts";
import { withQueue } from "../kit/queue.ts";

const hasOpenssl = spawnSync("openssl", ["version"]).status === 0;
const USES_TLS = "select ssl from pg_stat_ssl where pid = pg_backend_pid()";
const MODES = ["", "disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as { port: number };
  await once(server.close(), "close");
  return port;
}

describeNeeding("PostgreSQL and openssl", hasPostgres && hasOpenssl, "TLS to PostgreSQL", () => {
  const ports: Record<string, number> = {};
  const clusters = [];
  let folder = "";

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "belay-tls-"));
    for (const name of ["server", "stranger"]) {
      const request = `req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -keyout ${name}.key -out ${name}.crt`;
      execFileSync("openssl", request.split(" "), { cwd: folder, stdio: "ignore" });
    }
    const certificate = Object.fromEntries(
      ["server.crt", "server.key"].map((name) => [name, readFileSync(join(folder, name))]),
    );
    const hba = (type) => ({ "pg_hba.conf": `local all all trust\n${type} all all 127.0.0.1/32 trust\n` });
    const servers = {
      "has no TLS": hba("host"),
      "offers TLS": { ...certificate, ...hba("host") },
      "demands TLS": { ...certificate, ...hba("hostssl") },
      "forbids TLS": { ...certificate, ...hba("hostnossl") },
    };
    for (const [name, files] of Object.entries(servers)) {
      ports[name] = await freePort();
      clusters.push(startCluster({ port: ports[name], files }));
    }
  });
  afterAll(() => {
    for (const cluster of clusters) cluster.remove();
    rmSync(folder, { recursive: true });
  });

  function byPsql(url, env) {
    const { status, stdout } = spawnSync(PSQL, ["-XAtc", USES_TLS, url], { env, encoding: "utf8" });
    if (status !== 0) return "refused";
    return stdout.trim() === "t" ? "tls" : "plain";
  }

  async function byBelay(url, env) {
    const store = await openStore({ url, env }, systemClock).catch((error) => {
      expect(error.code, error.message).toBe("bad_config");
    });
    if (!store) return "refused";
    const { rows } = await store.read((tx) => sql.raw<{ ssl: boolean }>(USES_TLS).execute(tx.db));
    await store.close();
    return rows[0].ssl ? "tls" : "plain";
  }

  it.each(["has no TLS", "offers TLS", "demands TLS", "forbids TLS"])(
    "every sslmode does what it does for psql, on a server that %s",
    async (server) => {
      const outcomes = { psql: {}, belay: {} };
      const places = [
        { host: "localhost", root: "" },
        { host: "localhost", root: "server.crt" },
        { host: "localhost", root: "stranger.crt" },
        // The certificate is for another name.
        { host: "127.0.0.1", root: "server.crt" },
      ];
      for (const mode of MODES) {
        for (const { host, root } of places) {
          const address = `postgres://belay@${host}:${ports[server]}/postgres`;
          const parameters = [mode && `sslmode=${mode}`, root && `sslrootcert=${join(folder, root)}`].filter(Boolean);
          const variables = { ...(mode && { PGSSLMODE: mode }), ...(root && { PGSSLROOTCERT: join(folder, root) }) };
          const ways = {
            address: { url: `${address}?${parameters.join("&")}`, env: { HOME: folder } },
            variables: { url: address, env: { HOME: folder, ...variables } },
          };
          for (const [way, { url, env }] of Object.entries(ways)) {
            const name = `${mode || "no mode"} to ${host} with ${root || "no root"}, by ${way}`;
            outcomes.psql[name] = byPsql(url, env);
            outcomes.belay[name] = await byBelay(url, env);
          }
        }
      }
      expect(outcomes.belay).toEqual(outcomes.psql);
      expect(new Set(Object.values(outcomes.psql)).size).toBeGreaterThan(1);
    },
  );

  it("ignores sslmode on a Unix socket, as psql does", async () => {
    expect(await byBelay(`${await clusters[0].freshUrl()}&sslmode=require`, {})).toBe("plain");
  });

  it.each([
    { server: "demands TLS", mode: "require" },
    { server: "demands TLS", mode: "allow" },
    { server: "has no TLS", mode: "prefer" },
  ])("a worker runs a job without a warning, with $mode on a server that $server", async ({ server, mode }) => {
    const cluster = clusters[Object.keys(ports).indexOf(server)];
    const database = /\/(test_\d+)/.exec(await cluster.freshUrl())[1];
    const url = `postgres://belay@localhost:${ports[server]}/${database}?sslmode=${mode}`;
    const project = withQueue(makeProject({ env: { BELAY_DATABASE_URL: url } }));
    const worker = project.belay(["worker"]);
    await project.reaches(await project.submit("--", "true"), { state: "done" });
    // graphile-worker's listener has a connection of its own.
    const listeners =
      "select count(*) from pg_stat_activity where query ilike 'listen%' and datname = current_database()";
    await expect.poll(() => execFileSync(PSQL, ["-XAtc", listeners, url], { env: {} }).toString()).toBe("1\n");
    worker.child.kill("SIGTERM");
    expect((await worker).stderr).not.toMatch(/warning/i);
  });
});

describe("a database password", () => {
  const addresses = [
    "postgres://belay:Front1x/Back2y@127.0.0.1:1/db",
    "postgres://belay:4711/Back2y@127.0.0.1:1/db",
    "postgres://belay:Front1x@Mid3z/Back2y@127.0.0.1:1/db",
    "postgres://belay:Front1x#Back2y@127.0.0.1:1/db",
    "postgres://belay:4711?Back2y@127.0.0.1:1/db",
    "postgres://belay:Front1x%ffBack2y@127.0.0.1:1/db",
    "postgres://belay:Front1x/db",
    "postgres://127.0.0.1:1/db?password=Front1x#Back2y",
    "postgres://belay:Front1x@Back2y@/db?host=/nonexistent",
    "postgres://belay@/db?host=/nonexistent&password=Front1x/Back2y@Mid3z",
  ];

  it.each(addresses)("is in no error for %s", async (url) => {
    const error = await openStore({ url }, systemClock, 0).catch((thrown) => thrown);
    expect(error.message).toContain("BELAY_DATABASE_URL");
    expect(error.message).not.toMatch(/Front1x|Back2y|Mid3z|4711/i);
  });

  it("is not printed by status, doctor or store copy, even with BELAY_DEBUG", async () => {
    const project = makeProject();
    await project.belay(["status"]);
    // With no agent CLI on the path, doctor starts none.
    const env = { BELAY_DATABASE_URL: addresses[0], BELAY_DEBUG: "1", PATH: project.path("none") };
    for (const command of [["status", "--json"], ["doctor"], ["store", "copy"]]) {
      const { stdout, stderr } = await project.belay(command, { env });
      expect(stdout + stderr).toContain("%2F");
      expect(stdout + stderr).not.toMatch(/Front1x|Back2y/);
    }
  });

  it.each([
    {
      url: "postgres://me:a%2Fb@db.example.com:5433/shop?sslmode=require",
      label: "postgres://db.example.com:5433/shop",
    },
    { url: "postgresql://me@corp:p@ss@[::1]/shop", label: "postgresql://[::1]/shop" },
    { url: "postgres:///shop?user=me@corp&password=100%", label: "postgres:///shop" },
  ])("may be written as in $url", ({ url, label }) => {
    expect(parseAddress(url).label).toBe(label);
  });
});
