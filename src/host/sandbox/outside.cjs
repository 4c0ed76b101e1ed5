// Stands in the sandbox for a command that Belay runs outside it. It talks to Belay through files, which works in an
// agent CLI's own sandbox too. See outside-server.ts.
//
// outside.cjs FOLDER GRANT PROGRAM [ARGUMENT...]
const { spawnSync } = require("node:child_process");
const { randomBytes } = require("node:crypto");
const fs = require("node:fs");
const { constants } = require("node:os");
const { setTimeout: sleep } = require("node:timers/promises");

const POLL_MS = 15;
const START_MS = 10_000;
const CANNOT_RUN = 126;

const [folder, grant, ...argv] = process.argv.slice(2);
const name = `${folder}/${randomBytes(8).toString("hex")}`;
// The grant ends in `+` if the command line gives the command some input.
const input = grant.endsWith("+") ? fs.readFileSync(0) : Buffer.alloc(0);

function runHere() {
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.removeAllListeners(signal);
  const { status, signal } = spawnSync("bash", ["-c", '"$@"', "bash", ...argv], {
    input,
    stdio: ["pipe", "inherit", "inherit"],
  });
  return status ?? 128 + constants.signals[signal];
}

/** The sandbox numbers its processes afresh, so such a number means another process outside. */
function killsOwnProcess() {
  if (!argv.slice(0, 3).includes("kill") || !fs.existsSync("/proc/1/comm")) return false;
  const isSandbox = fs.readFileSync("/proc/1/comm", "utf8").trim() === "bwrap";
  return isSandbox && fs.readdirSync("/proc").some((pid) => argv.includes(pid) && Number(pid) !== process.pid);
}

async function* replies() {
  const startMs = Date.now();
  while (!fs.existsSync(`${name}.reply`)) {
    if (Date.now() - startMs > START_MS) return;
    await sleep(POLL_MS);
  }
  const reply = fs.openSync(`${name}.reply`, "r");
  let rest = "";
  for (;;) {
    const lines = (rest + fs.readFileSync(reply, "latin1")).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
    await sleep(POLL_MS);
  }
}

function endBy(signal) {
  fs.rmSync(`${name}.request`, { force: true });
  process.removeAllListeners(signal).kill(process.pid, signal);
  return 128 + constants.signals[signal];
}

async function main() {
  if (killsOwnProcess()) return runHere();
  const request = { grant, argv, cwd: process.cwd(), env: process.env, input: input.toString("base64") };
  fs.writeFileSync(`${name}.part`, JSON.stringify(request), { mode: 0o600 });
  fs.renameSync(`${name}.part`, `${name}.request`);
  // Belay stops the command when this file is gone, or is no longer touched.
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, endBy);
  setInterval(() => fs.utimes(`${name}.request`, new Date(), new Date(), () => {}), 500).unref();
  for await (const { stream, bytes, exit } of replies()) {
    if (stream) {
      await new Promise((resolve) => process[stream].write(Buffer.from(bytes, "base64"), resolve));
      continue;
    }
    for (const ending of ["request", "reply"]) fs.rmSync(`${name}.${ending}`);
    if (exit.signal) return endBy(exit.signal);
    return exit === "inside" ? runHere() : exit;
  }
  console.error("belay: This command could run outside the sandbox only during its own call. Make the call again.");
  return CANNOT_RUN;
}

// A reader such as `head` may leave early.
process.stdout.on("error", () => process.exit(128 + constants.signals.SIGPIPE));
main().then((code) => process.exit(code));
