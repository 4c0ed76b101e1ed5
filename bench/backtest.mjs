// Times `belay backtest` on generated histories in each format. The argument is the largest number of rows.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { BELAY, machine, report } from "./measure.mjs";

const ROWS = Number(process.argv[2] ?? 1_000_000);
const LANES = 20;
const COLUMNS = ["target_agent", "title", "status", "created_at", "finished_at", "error"];
const TASKS = ["매크로 브리핑", "Daily report", "Sync prices", "Review the queue", "Health check", "Digest", "Triage"];
const ERRORS = ["API Error: 529 Overloaded", "missing_verification_command", "No such table after 12ms"];

/** A job every 10 seconds, each with a title of its own. Each lane is down for 2 hours in 40, and 2% of other jobs fail. */
function* rowsOf(count) {
  for (let n = 0; n < count; n++) {
    const time = (lag) => new Date(Date.UTC(2026, 0) + n * 10_000 + lag).toISOString();
    const period = Math.floor(n / 720);
    const error = period % LANES === n % LANES ? ERRORS[period % 3] : n % 51 === 0 ? ERRORS[(n % 7) % 3] : "";
    const title = `${TASKS[n % TASKS.length]} ${time(0).slice(0, 19)}`;
    yield [`lane${n % LANES}`, title, error ? "failed" : "done", time(0), time(90_000), error && `${error} (run ${n})`];
  }
}

const WRITERS = {
  CSV: (file, rows) => writeFileSync(file, [COLUMNS, ...rows].join("\n")),
  "JSON Lines"(file, rows) {
    const line = (row) => JSON.stringify(Object.fromEntries(COLUMNS.map((name, index) => [name, row[index]])));
    writeFileSync(file, Array.from(rows, line).join("\n"));
  },
  SQLite(file, rows) {
    const db = new DatabaseSync(file);
    db.exec(`create table jobs (${COLUMNS}); begin`);
    const insert = db.prepare(`insert into jobs values (${COLUMNS.map(() => "?")})`);
    for (const row of rows) insert.run(...row);
    db.exec("commit");
    db.close();
  },
};

const cwd = mkdtempSync(join(tmpdir(), "belay-bench-"));
const ways = [{ when_open: "drop" }, { fallback: "lane0" }, { breakers: { threshold: 2 } }];
const lanes = Array.from({ length: LANES }, (_, n) => [`lane${n}`, { agent: "claude", ...ways[n % 3] }]);
writeFileSync(join(cwd, "proposed.yaml"), JSON.stringify({ lanes: Object.fromEntries(lanes) }));

const USAGE = `data:text/javascript,process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))`;

function measure(format, count) {
  rmSync(join(cwd, "history"), { force: true });
  WRITERS[format](join(cwd, "history"), rowsOf(count));
  const args = ["--import", USAGE, BELAY, "backtest", "--policy", "proposed.yaml", "--history", "history", "--json"];
  const start = performance.now();
  const { stdout, stderr } = spawnSync(process.execPath, args, { cwd, env: { HOME: cwd }, encoding: "utf8" });
  const ms = performance.now() - start;
  if (!stdout.startsWith(`{"jobs":${count},`)) throw new Error(`Not all ${count} rows were read. ${stderr}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr);
  return { ms, cpuMs: (userCPUTime + systemCPUTime) / 1000, megabytes: Math.round(maxRSS / 1024) };
}

console.log(machine());
try {
  for (const format of Object.keys(WRITERS)) {
    const [quarter, whole] = [measure(format, ROWS / 4), measure(format, ROWS)];
    report(`${format}, ${ROWS} rows in ${whole.megabytes} MB, against a minute`, whole.ms, 60_000, 1);
    report(`${format}, processor time against a quarter of the rows`, whole.cpuMs, quarter.cpuMs, 5);
  }
} finally {
  rmSync(cwd, { recursive: true });
}
