// Replays generated transcripts of all three CLIs, a quarter of the size and then all: node bench/transcripts.mjs [MB]
import { execFileSync } from "node:child_process";
import {
  closeSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { CLIS, geminiProjectNote, transcriptFile, transcriptText } from "../test/kit/transcripts.mjs";
import { BELAY, machine } from "./measure.mjs";

const MB = 1024 * 1024;
const FULL_BYTES = Number(process.argv[2] ?? 1024) * MB;
const MAX_MEMORY_MB = 300;
const MAX_GROWTH = 1.25;
const STEPS_OF_RUN = 40;
const COMMANDS = [
  "sed -n 1,80p src/file-N.ts",
  "npm test -- case-N 2>&1 | tail -80",
  "grep -rn name-N src",
  "git diff HEAD~N",
];

const base = realpathSync(mkdtempSync(join(tmpdir(), "belay-bench-")));
const [home, cwd] = [join(base, "home"), join(base, "project")];
const made = { bytes: 0, sessions: 0, steps: 0, runs: 0, loops: 0 };

/** Each output is about 4 KB. Every tenth run is a loop. */
function* steps(untilBytes) {
  while (made.bytes < untilBytes) {
    const loops = ++made.runs % 10 === 0;
    made.loops += Number(loops);
    yield { prompt: `Task ${made.runs}` };
    for (let index = 0; index < STEPS_OF_RUN; index++, made.steps++) {
      const n = loops ? 0 : made.steps;
      const output = `  const value${n} = compute(input, "a line of source code");\n`.repeat(70);
      yield { sh: COMMANDS[n % COMMANDS.length].replace("N", n), output, failed: loops };
    }
  }
}

function writeSession(cli, bytes) {
  const id = `session-${made.sessions++}`;
  const file = transcriptFile(cli, home, cwd, id);
  mkdirSync(dirname(file), { recursive: true });
  const descriptor = openSync(file, "w");
  for (const text of transcriptText(cli, { id, cwd }, steps(made.bytes + bytes)))
    made.bytes += writeSync(descriptor, text);
  closeSync(descriptor);
}

/** A third of what is added is one long conversation, and the rest conversations of 2 MB. */
function growTo(bytes) {
  writeSession("claude", (bytes - made.bytes) / 3);
  while (made.bytes < bytes) writeSession(CLIS[made.sessions % CLIS.length], 2 * MB);
  writeFileSync(geminiProjectNote(home), cwd);
}

function measure() {
  const [probe, usageFile] = [join(base, "probe.cjs"), join(base, "usage.json")];
  const save = `require("node:fs").writeFileSync(${JSON.stringify(usageFile)}, JSON.stringify(process.resourceUsage()))`;
  writeFileSync(probe, `process.on("exit", () => ${save});`);
  const start = performance.now();
  const output = execFileSync(process.execPath, ["--require", probe, BELAY, "replay", "--json"], {
    cwd,
    env: { HOME: home },
    stdio: ["ignore", "pipe", "inherit"],
    maxBuffer: Infinity,
  });
  const seconds = (performance.now() - start) / 1000;
  const { runs } = JSON.parse(output);
  if (runs.length !== made.runs || runs.filter(({ signal }) => signal).length !== made.loops)
    throw new Error("The replay did not find the runs and loops that were generated.");
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(readFileSync(usageFile, "utf8"));
  const [cpuS, memoryMb] = [(userCPUTime + systemCPUTime) / 1e6, maxRSS / 1024];
  const size = `${Math.round(made.bytes / MB)} MB, ${made.sessions} files, ${made.runs} runs, ${made.steps} steps`;
  console.log(`${size}: ${seconds.toFixed(1)} s (${cpuS.toFixed(1)} s of CPU), ${Math.round(memoryMb)} MB of memory`);
  return { cpuPerByte: cpuS / made.bytes, memoryMb };
}

try {
  console.log(machine());
  mkdirSync(cwd);
  const [small, large] = [FULL_BYTES / 4, FULL_BYTES].map((bytes) => {
    growTo(bytes);
    return measure();
  });
  const growth = large.cpuPerByte / small.cpuPerByte;
  const missed = growth > MAX_GROWTH || large.memoryMb > MAX_MEMORY_MB;
  const targets = `targets: ${MAX_GROWTH}, and ${MAX_MEMORY_MB} MB${missed ? "; MISSED" : ""}`;
  console.log(`CPU time for each byte, large against small: ${growth.toFixed(2)} (${targets})`);
  if (missed) process.exitCode = 1;
} finally {
  rmSync(base, { recursive: true, force: true });
}
