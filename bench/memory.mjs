// A real worker's resident memory with 50 live jobs, and over 10,000 short ones. Arguments: that number, and `postgres`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openBelay } from "belay-agents";
import { startCluster } from "../test/kit/cluster.mjs";
import { BELAY, machine, median, timed } from "./measure.mjs";

const JOBS = Number(process.argv[2] ?? 10_000);
const LIVE = 50;
const BATCH = 50;
const TARGET_MB = 250;
const TARGET_GROWTH = 1.1;

// A live agent makes a guarded call, and reports its result, every two seconds. A short one does so once.
const post = (event) =>
  `curl -sf -H "authorization: Bearer $BELAY_TOKEN" -d '${JSON.stringify(event).replaceAll("N", "'$n'")}' $BELAY_URL/v1/events >/dev/null`;
const step = [
  { type: "call", call: { id: "cN", tool: "shell", kind: "shell", command: "cat N.txt" } },
  { type: "result", id: "cN", ok: true, output: "line N" },
];
const agent = (steps, pause) => ({
  agent: "command",
  hooks: true,
  command: [
    "sh",
    "-c",
    `${post({ type: "start" })}; for n in $(seq ${steps}); do ${step.map(post).join("; ")}; ${pause}; done; ${post({ type: "end", answer: "Done." })}`,
  ],
});
const lanes = { live: { ...agent(15, "sleep 2"), concurrency: LIVE }, short: agent(1, ":") };

const folder = realpathSync(mkdtempSync(join(tmpdir(), "belay-bench-")));
const cluster = process.argv[3] === "postgres" ? startCluster() : null;
const place = {
  cwd: join(folder, "project"),
  env: { PATH: process.env.PATH, BELAY_HOME: join(folder, "state"), BELAY_DATABASE_URL: await cluster?.freshUrl() },
};
mkdirSync(place.cwd);
writeFileSync(join(place.cwd, "belay.yaml"), JSON.stringify({ sandbox: "off", lanes }));
const belay = await openBelay(place);
const worker = spawn(process.execPath, [BELAY, "worker"], { ...place, stdio: "ignore" });
const megabytes = (field) =>
  Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${worker.pid}/status`, "utf8"))[1]) / 1024;

async function submit(lane, count) {
  const ids = [];
  while (ids.length < count) ids.push((await belay.submit({ lane, role: "reviewer", prompt: "Work." })).id);
  return ids;
}

async function finish(ids) {
  for (const id of ids) {
    const { state, reason } = await belay.wait(id);
    if (state !== "done") throw new Error(`Job ${id} is ${state}: ${reason}`);
  }
}

function show(text, missed) {
  console.log(text + (missed ? " MISSED" : ""));
  if (missed) process.exitCode = 1;
}

try {
  console.log(machine());
  const ids = await submit("live", LIVE);
  while ((await belay.status(ids.at(-1))).state === "queued") await sleep(100);
  if ((await belay.status(ids[0])).state !== "running") throw new Error("The jobs were never all live at once.");
  await finish(ids);
  show(
    `Peak with ${LIVE} live jobs: ${megabytes("VmHWM").toFixed(0)} MB (target ${TARGET_MB})`,
    megabytes("VmHWM") > TARGET_MB,
  );

  const samples = [];
  const ms = await timed(async () => {
    for (let done = 0; done < JOBS; done += BATCH) {
      await finish(await submit("short", BATCH));
      samples.push(megabytes("VmRSS"));
    }
  });
  const tenths = Array.from({ length: 10 }, (_, n) =>
    median(samples.slice((n * samples.length) / 10, ((n + 1) * samples.length) / 10)),
  );
  const growth = tenths[9] / tenths[1];
  console.log(
    `${JOBS} jobs at ${((JOBS * 1000) / ms).toFixed(0)} a second; MB in each tenth: ${tenths.map((each) => each.toFixed(0)).join(", ")}`,
  );
  show(`The last tenth against the second: ${growth.toFixed(2)} (target ${TARGET_GROWTH})`, growth > TARGET_GROWTH);
} finally {
  await Promise.all([belay.close(), worker.kill() && once(worker, "exit")]);
  cluster?.remove();
  rmSync(folder, { recursive: true, force: true });
}
