// Usage: node bench/worktree.mjs [files]
// Times making a job's own repository, in the sandbox where there is one, against `git worktree add`.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { machine, median, report, timed } from "./measure.mjs";

const FILES = Number(process.argv[2] ?? 2000);
const ROUNDS = 11;
const ENTRY = `
  export { bubblewrapWords } from "./src/host/sandbox/bubblewrap.ts";
  export { planMounts } from "./src/host/sandbox/plan.ts";
  export { probeSandbox } from "./src/host/sandbox/probe.ts";
  export { createClone } from "./src/host/worktrees/clone.ts";
  export { markPrepared } from "./src/host/worktrees/prepare.ts";
  export { JobRepository } from "./src/host/worktrees/repository.ts";`;

const root = join(import.meta.dirname, "..");
const temp = mkdtempSync(join(tmpdir(), "belay-bench-"));
const source = join(temp, "project");
const env = { PATH: process.env.PATH, HOME: temp };
const git = (...args) => execFileSync("git", args, { cwd: source, env, encoding: "utf8", stdio: "pipe" }).trim();

try {
  for (let i = 0; i < FILES; i++) {
    mkdirSync(join(source, `module-${Math.floor(i / 10)}`), { recursive: true });
    writeFileSync(
      join(source, `module-${Math.floor(i / 10)}/file-${i}.ts`),
      `export const value = ${i};\n`.repeat(150),
    );
  }
  git("init");
  git("add", "-A");
  git("-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0", "commit", "-m", "Start");
  git("gc");

  const outfile = join(temp, "belay.mjs");
  const stdin = { contents: ENTRY, resolveDir: root };
  await build({
    stdin,
    outfile,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    define: { __dirname: JSON.stringify(temp) },
  });
  symlinkSync(join(root, "node_modules"), join(temp, "node_modules"));
  const belay = await import(pathToFileURL(outfile));
  const support = await belay.probeSandbox(env);
  const base = git("rev-parse", "HEAD");

  const contenders = {
    git: (name) => git("worktree", "add", "-b", name, join(temp, name)),
    async belay(branch) {
      const path = join(temp, branch);
      const pathPolicy = {
        workspace: path,
        home: temp,
        tempDirs: [],
        protectedPaths: [],
        protect: { globs: [], existing: () => [] },
        hiddenPaths: [],
      };
      mkdirSync(path);
      const lists = { artifacts: [], own: [], others: [source], agentPaths: [], shown: [], denied: [], more: [] };
      const files = { write: [], read: [], hide: [] };
      const mounts = belay.planMounts({ ...lists, pathPolicy, files, coverFolder: join(temp, "covers") }, env);
      const sandbox = support.problem ? [] : belay.bubblewrapWords({ mounts, cutsNetwork: true }, support, env);
      const worktree = { gitFolder: join(source, ".git"), source, path, branch, base, follows: null };
      const repository = new belay.JobRepository(worktree, env, sandbox);
      await belay.markPrepared(repository, (await belay.createClone(repository, source)).tips, [], false);
    },
  };
  const times = { git: [], belay: [] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const name of round % 2 ? ["git", "belay"] : ["belay", "git"])
      times[name].push(await timed(() => contenders[name](`${name}-${round}`)));
  }
  console.log(`${machine()}; ${FILES} files, ${support.problem ? "no sandbox" : "sandboxed"}`);
  report("A job's repository against git worktree add", median(times.belay), median(times.git), 1.5);
} finally {
  rmSync(temp, { recursive: true, force: true });
}
