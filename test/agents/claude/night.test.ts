import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { TASKS } from "../../../examples/night/tasks.mjs";
import { bash, claudeProject, describeWithClaude } from "../../kit/claude.ts";
import { ROOT } from "../../kit/project.ts";

function step({ told, history }) {
  const [, { work, mend }] = Object.entries(TASKS).find(([title]) => `${history}${told}`.includes(title));
  if (told.includes("could not land")) return bash(mend);
  return told.includes("## Task") ? bash(work) : { text: "Done." };
}

describeWithClaude("a night with Claude Code", () => {
  it("goes from a list to a main that was never broken, in three commands and one --resolve", async () => {
    const project = await claudeProject(Array(16).fill(step), { config: { checks: ["node --test"] } });
    const sh = (script) =>
      execFileSync("sh", ["-ec", script], { cwd: project.dir, env: project.env, encoding: "utf8" }).trim();
    cpSync(join(ROOT, "examples/night/project"), project.dir, { recursive: true });
    project.write("../user/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
    sh("git init -q -b main; git add -A; git commit -qm start");

    await project.belay(["submit", "--from", "TODO.md"]);
    await project.belay(["worker", "--once"]);
    sh("echo MIT > LICENSE; git add LICENSE; git commit -qm licence");
    const { branches } = (await project.belay(["land", "--json"])).json;
    expect(branches.map(({ conflicts_with: others }) => others.length)).toEqual([1, 1, 0, 0, 0, 0]);
    const outcomes = async (...flags) =>
      (await project.belay(["land", "--all", "--json", ...flags])).json.results.map(({ outcome }) => outcome);
    expect(await outcomes()).toEqual(["landed", "conflict", "landed", "checks_failed", "landed", "landed"]);
    expect(await outcomes("--resolve")).toEqual(["landed", "landed"]);

    const failing = sh(`for commit in $(git reflog --format=%H main); do
      mkdir ../at-$commit; git archive $commit | tar x -C ../at-$commit; (cd ../at-$commit; node --test > /dev/null) || echo $commit
    done`);
    expect({ failing, commits: sh("git rev-list --count main") }).toEqual({ failing: "", commits: "8" });
  });
});
