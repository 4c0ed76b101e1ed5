// Usage: node bench/snapshots.mjs [files]
// Times a capture after ten edits against a bare shadow `git add -A && git write-tree` of the same edits.
// The workspace is a repository, and half of the rounds commit, so Belay's capture also reads git's state.
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { median, report, timed } from "./measure.mjs";

const FILES = Number(process.argv[2] ?? 20_000);
const FILES_PER_FOLDER = 10;
/** Files are from 0.3 to 10 KB long, like most source files. */
const MAX_LINES = 300;
const EDITS = 10;
const ROUNDS = 14;
// Like a model's turn. In quicker rounds git rereads files it cannot yet trust, and Belay puts off its index update.
const PAUSE_MS = 2100;

const project = fileURLToPath(new URL("..", import.meta.url));
const temp = mkdtempSync(join(tmpdir(), "belay-bench-"));
const workspace = join(temp, "workspace");

function fileAt(i) {
  const folder = Math.floor(i / FILES_PER_FOLDER);
  return join(workspace, `package-${Math.floor(folder / 50)}`, `module-${folder % 50}`, `file-${i}.ts`);
}

function git(env, ...args) {
  const isolated = { PATH: process.env.PATH, HOME: temp, GIT_CONFIG_NOSYSTEM: "1", ...env };
  execFileSync("git", args, { cwd: workspace, env: isolated, stdio: "pipe" });
}

function commit() {
  git({}, "add", "-A");
  git(
    {},
    "-c",
    "user.name=Bench",
    "-c",
    "user.email=bench@example.invalid",
    "-c",
    "gc.auto=0",
    "commit",
    "-qm",
    "Edit",
  );
}

function createWorkspace() {
  for (let i = 0; i < FILES; i++) {
    mkdirSync(dirname(fileAt(i)), { recursive: true });
    writeFileSync(fileAt(i), `export const value${i} = ${i};\n`.repeat(10 + ((i * 7919) % MAX_LINES)));
  }
  mkdirSync(join(workspace, "node_modules"));
  writeFileSync(join(workspace, ".gitignore"), "node_modules/\n*.log\n");
  git({}, "init");
  commit();
}

async function loadEngine() {
  const outfile = join(temp, "engine.mjs");
  const entryPoints = [join(project, "src/host/snapshots/index.ts")];
  await build({ entryPoints, outfile, bundle: true, packages: "external", platform: "node", format: "esm" });
  symlinkSync(join(project, "node_modules"), join(temp, "node_modules"));
  return import(pathToFileURL(outfile));
}

try {
  createWorkspace();
  const { openSnapshots } = await loadEngine();
  const root = join(temp, "shadows");
  const snapshots = openSnapshots({ root, project: workspace, workspace, exclude: [], maxBytes: 2 ** 40 });
  const bare = { GIT_DIR: join(temp, "bare"), GIT_WORK_TREE: workspace };
  git(bare, "init");
  let longestStallMs = 0;
  const contenders = {
    git() {
      git(bare, "add", "-A");
      git(bare, "write-tree");
    },
    async belay() {
      const delays = monitorEventLoopDelay({ resolution: 5 });
      delays.enable();
      await snapshots.capture();
      delays.disable();
      longestStallMs = Math.max(longestStallMs, delays.max / 1e6);
    },
  };

  // Round 0 is the first capture. The order alternates, so that neither always finds the caches warm.
  const times = { git: [], belay: [] };
  for (let round = 0; round <= ROUNDS; round++) {
    await setTimeout(PAUSE_MS);
    for (let i = 0; round > 0 && i < EDITS; i++)
      appendFileSync(fileAt(((round * EDITS + i) * 7919) % FILES), "// edit\n");
    if (round > 0 && round % 4 < 2) commit();
    for (const name of round % 2 ? ["git", "belay"] : ["belay", "git"]) times[name].push(await timed(contenders[name]));
  }

  console.log(`${FILES} files, median of ${ROUNDS} rounds of ${EDITS} edits`);
  const medianOf = (name, isCommit) =>
    median(times[name].filter((_, round) => round > 0 && round % 4 < 2 === isCommit));
  report("after edits", medianOf("belay", false), medianOf("git", false), 1);
  report("after edits and a commit", medianOf("belay", true), medianOf("git", true), 1);
  report("first capture", times.belay[0], times.git[0], 1.2);
  console.log(`longest event loop stall ${longestStallMs.toFixed(0)} ms`);
} finally {
  rmSync(temp, { recursive: true, force: true });
}
