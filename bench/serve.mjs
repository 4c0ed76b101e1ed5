// Times the API on a store with 100 jobs and on one with 100,000, in interleaved rounds.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BELAY, machine, median, report, timed } from "./measure.mjs";
import { multiplyJob } from "./multiply.mjs";

const ROUNDS = 51;
const LISTS = [
  "/api/inbox",
  "/api/jobs",
  "/api/jobs?state=done&lane=command",
  "/api/jobs?state=failed",
  "/api/jobs/ID",
  "/api/jobs/ID/entries",
  "/api/audit",
  "/api/audit?job=ID",
  "/api/lanes",
];
/** A search reads up to 5,000 rows, which the small store does not have, and the metrics count every job. */
const OTHERS = ["/api/jobs?q=absent", "/api/audit?q=absent", "/metrics"];

const folder = mkdtempSync(join(tmpdir(), "belay-bench-"));
const servers = [];

async function serve(jobs) {
  const cwd = join(folder, String(jobs));
  const options = {
    cwd,
    env: { PATH: process.env.PATH, BELAY_HOME: `${cwd}-state` },
    stdio: ["ignore", "pipe", "ignore"],
  };
  mkdirSync(cwd);
  const { id } = JSON.parse(
    execFileSync(
      process.execPath,
      [BELAY, "run", "--json", "--check", "true", "--check", "true;", "--", "echo", "done"],
      options,
    ),
  );
  const entries = multiplyJob(join(options.env.BELAY_HOME, "belay.db"), jobs - 1);
  const server = spawn(process.execPath, [BELAY, "serve", "--port", "0", "--json"], options);
  servers.push(server);
  const { url, sign_in_link: link } = JSON.parse((await once(server.stdout, "data"))[0]);
  const signIn = await fetch(`${url}/api/session`, {
    method: "POST",
    body: JSON.stringify({ secret: link.split("/").at(-1) }),
  });
  const headers = { authorization: `Bearer ${(await signIn.json()).token}` };
  console.log(`${jobs} jobs, ${entries} audit entries`);
  return async (path) => {
    const response = await fetch(url + path.replace("ID", id), { headers });
    const text = await response.text();
    if (!response.ok) throw new Error(text);
  };
}

try {
  console.log(machine());
  const clients = [await serve(100), await serve(100_000)];
  for (const path of [...LISTS, ...OTHERS]) {
    const times = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, get] of clients.entries()) times[index].push(await timed(() => get(path)));
    }
    report(path, median(times[1]), median(times[0]), LISTS.includes(path) ? 2 : Infinity);
  }
} finally {
  await Promise.all(servers.map((server) => server.kill() && once(server, "exit")));
  rmSync(folder, { recursive: true, force: true });
}
