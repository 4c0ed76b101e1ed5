// Real workers on a real store, for the fault runs. On PostgreSQL each is a host of its own, behind a link that can be cut.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, openSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startCluster } from "../kit/cluster.mjs";

export const BELAY = join(import.meta.dirname, "../../dist/belay.cjs");
const SOCKET = ".s.PGSQL.5432";

export async function startFleet({ store, lanes, roles, scripts = {}, workers: count }) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "belay-faults-")));
  const cluster = store === "postgres" ? startCluster({ durable: true }) : null;
  const url = await cluster?.freshUrl();

  /** Of a file that agents append to, in the home that they share. */
  const lines = (name) =>
    readFileSync(join(folder, name), { encoding: "utf8", flag: "a+" }).split("\n").filter(Boolean);

  function place(name, databaseUrl) {
    const cwd = join(folder, cluster ? name : "all", "checkout");
    mkdirSync(cwd, { recursive: true });
    writeFileSync(join(cwd, "belay.yaml"), JSON.stringify({ project: "faults", sandbox: "off", lanes, roles }));
    for (const [name, text] of Object.entries(scripts))
      writeFileSync(join(cwd, name), `#!/bin/sh\n${text}`, { mode: 0o755 });
    const fleet = cluster && { BELAY_DATABASE_URL: databaseUrl, BELAY_HOST: name };
    return {
      cwd,
      env: { PATH: process.env.PATH, HOME: folder, WORKER: name, BELAY_HOME: join(cwd, "../state"), ...fleet },
    };
  }

  async function startWorker(name) {
    const link = cluster && (await startLink(join(folder, `link-${name}`), url.split("host=")[1]));
    const log = openSync(join(folder, `${name}.log`), "a");
    const options = {
      ...place(name, link && url.replace(/host=.*/, `host=${link.folder}`)),
      stdio: ["ignore", log, log],
    };
    const starts = () => lines(`${name}.log`).filter((line) => line.startsWith("Working on")).length;
    const worker = {
      name,
      link,
      child: null,
      async start() {
        const earlier = starts();
        worker.child = spawn(process.execPath, [BELAY, "worker"], options);
        while (starts() === earlier && (worker.child.exitCode ?? worker.child.signalCode) === null) await sleep(20);
      },
    };
    await worker.start();
    return worker;
  }

  const service = place("desk", url);
  const workers = await Promise.all(Array.from({ length: count }, (_, n) => startWorker(`worker-${n}`)));
  return {
    cluster,
    service,
    workers,
    lines,
    belay(...args) {
      try {
        return JSON.parse(
          execFileSync(process.execPath, [BELAY, ...args, "--json"], { ...service, maxBuffer: Infinity }),
        );
      } catch (error) {
        return JSON.parse(error.stdout);
      }
    },
    async remove() {
      for (const { child, link } of workers) {
        if (child.exitCode === null && child.signalCode === null && child.kill("SIGKILL")) await once(child, "exit");
        link?.close();
      }
      cluster?.remove();
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** While it is cut, it swallows all that is sent, as a failed network does, and tells neither side. */
async function startLink(folder, serverFolder) {
  const sockets = new Set();
  const dropAll = () => {
    for (const socket of sockets) socket.destroy();
  };
  let isCut = false;
  const server = createServer((client) => {
    const ends = [client, connect(join(serverFolder, SOCKET))];
    for (const [from, to] of [ends, ends.toReversed()]) {
      sockets.add(from);
      from.on("data", (bytes) => isCut || to.write(bytes)).on("error", () => {});
      from.on("close", () => sockets.delete(from) && !isCut && to.end());
    }
  });
  mkdirSync(folder);
  await once(server.listen(join(folder, SOCKET)), "listening");
  return {
    folder,
    cut: () => (isCut = true),
    mend() {
      dropAll();
      isCut = false;
    },
    close() {
      server.close();
      dropAll();
    },
  };
}
