// Times the API of `belay serve --all` on two stores of 20 projects, one with 2,000 jobs and one with 100,000, in
// interleaved rounds. Then it measures what the larger one's server uses while it is idle.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { BELAY, machine, median, report, timed } from "./measure.mjs";
import { multiplyJob } from "./multiply.mjs";

const ROUNDS = 31;
const PROJECTS = 20;
const IDLE_MS = 30_000;
const MAX_IDLE_SHARE = 0.02;
const LISTS = [
  "/api/inbox",
  "/api/jobs",
  "/api/jobs?project=p0",
  "/api/jobs?state=done&lane=command",
  "/api/jobs?state=failed",
  "/api/jobs/ID",
  "/api/jobs/ID/entries",
  "/api/branches",
  "/api/audit?project=p0",
  "/api/audit?job=ID",
  "/api/lanes?project=p0",
];
/** A search reads up to 5,000 rows, which the small store does not have, and the metrics count every job. */
const OTHERS = ["/api/jobs?q=absent", "/api/audit?project=p0&q=absent", "/metrics"];

const folder = mkdtempSync(join(tmpdir(), "belay-bench-"));
const servers = [];

function runOneJob(cwd, name, env) {
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "belay.yaml"), `project: ${name}\n`);
  const args = [BELAY, "run", "--json", "--check", "true", "--check", "true;", "--", "echo", "done"];
  return JSON.parse(execFileSync(process.execPath, args, { cwd, env, stdio: "pipe" })).id;
}

async function serve(jobs) {
  const cwd = join(folder, String(jobs));
  const env = { PATH: process.env.PATH, HOME: cwd, BELAY_HOME: `${cwd}-state` };
  const [id] = Array.from({ length: PROJECTS }, (_, index) => runOneJob(join(cwd, `p${index}`), `p${index}`, env));
  const entries = multiplyJob(join(env.BELAY_HOME, "belay.db"), jobs / PROJECTS - 1);
  const stdio = ["ignore", "pipe", "ignore"];
  const server = spawn(process.execPath, [BELAY, "serve", "--all", "--port", "0", "--json"], { cwd, env, stdio });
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
    if (!response.ok) throw new Error(await response.text());
    // The stream of events is left open.
    if (path !== "/api/events") await response.text();
    return response;
  };
}

/** Of one core. Linux counts a process's time in hundredths of a second. */
async function shareUsedBy({ pid }) {
  function usedMs() {
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
    return (Number(fields[11]) + Number(fields[12])) * 10;
  }
  const before = usedMs();
  await sleep(IDLE_MS);
  return (usedMs() - before) / IDLE_MS;
}

try {
  console.log(machine());
  const clients = [await serve(2000), await serve(100_000)];
  for (const path of [...LISTS, ...OTHERS]) {
    const times = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, get] of clients.entries()) times[index].push(await timed(() => get(path)));
    }
    report(path, median(times[1]), median(times[0]), LISTS.includes(path) ? 2 : Infinity);
  }
  // The garbage of those requests is collected first.
  await sleep(IDLE_MS / 2);
  const watching = await clients[0]("/api/events");
  const [watched, alone] = await Promise.all(servers.map(shareUsedBy));
  await watching.body.cancel();
  const percent = (share) => `${(share * 100).toFixed(1)}%`;
  console.log(
    `Idle: ${percent(alone)} of a core (target ${percent(MAX_IDLE_SHARE)}), and ${percent(watched)} with a page open`,
  );
  if (alone >= MAX_IDLE_SHARE) process.exitCode = 1;
} finally {
  await Promise.all(servers.map((server) => server.kill() && once(server, "exit")));
  rmSync(folder, { recursive: true, force: true });
}
