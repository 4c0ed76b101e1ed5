// Usage: node bench/land.mjs
// Times `belay land --all` on ten independent branches against merging and checking them one by one.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { machine, report } from "./measure.mjs";

const BRANCHES = 10;
const CHECK = "sleep 5";

const belay = join(import.meta.dirname, "../dist/belay.cjs");
const temp = mkdtempSync(join(tmpdir(), "belay-bench-"));
const project = join(temp, "project");
const env = { PATH: process.env.PATH, HOME: temp, BELAY_HOME: join(temp, "home") };
const sh = (script, cwd = project) =>
  execFileSync("sh", ["-ec", script], { cwd, env, encoding: "utf8", stdio: "pipe" });

function msOf(script, cwd) {
  const startedMs = performance.now();
  sh(script, cwd);
  return performance.now() - startedMs;
}

try {
  mkdirSync(project);
  writeFileSync(join(temp, ".gitconfig"), "[user]\nname = Bench\nemail = bench@example.invalid\n");
  sh("git init -b main; seq 200 | xargs touch; git add -A; git commit -m Start");
  for (let index = 0; index < BRANCHES; index++) sh(`node '${belay}' run --worktree -- touch new-${index}`);
  writeFileSync(join(project, "belay.yaml"), `checks: [${CHECK}]\n`);
  sh("cp -a . ../by-hand");

  const byHand = msOf(
    `for branch in $(git branch --list 'belay/*'); do git merge --no-edit $branch; ${CHECK}; done`,
    join(temp, "by-hand"),
  );
  const landed = msOf(`node '${belay}' land --all; test $(ls | grep -c new-) = ${BRANCHES}`);
  console.log(machine());
  report("belay land --all against merging and checking one by one", landed, byHand, 0.3);
} finally {
  rmSync(temp, { recursive: true, force: true });
}
