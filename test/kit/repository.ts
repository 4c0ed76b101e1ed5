import { execFileSync } from "node:child_process";
import { makeProject, SCRIPTED_AGENT } from "./project.ts";
import { eitherSandbox } from "./wide.ts";

const GIT_STATE = `git symbolic-ref -q HEAD || git rev-parse HEAD
  git for-each-ref --format='%(refname) %(objectname)' refs/heads refs/tags
  git stash list --format='%H %gs'; git ls-files --stage; git status --porcelain; cat .git/config
  ls .git | grep -E 'MERGE_HEAD|rebase-|CHERRY' || true`;

/**
 * A repository with one commit of `files`, after which `setUp` has been run in it. A job's agent takes its steps from the
 * prompt: a string is a guarded command, and anything else a step of test/kit/scripted-agent.mjs.
 */
export function repositoryProject({ files = { "a.txt": "start\n" }, config = {}, setUp = "", ...more } = {}) {
  const lanes = { a: { agent: "command", hooks: true, command: [process.execPath, SCRIPTED_AGENT, "{prompt}"] } };
  const project = makeProject({
    files,
    config: { ...eitherSandbox(), ...config, lanes: { ...lanes, ...config.lanes } },
    ...more,
  });
  const sh = (script, cwd = project.dir) =>
    execFileSync("bash", ["-ec", script], { cwd, env: project.env, encoding: "utf8", stdio: "pipe" }).trim();
  project.write(
    "../user/.gitconfig",
    '[user]\nname = Test\nemail = test@example.invalid\n[protocol "file"]\nallow = always\n',
  );
  sh(`git init -q -b main; git add -A; git commit -qm start\n${setUp}`);

  const promptOf = (...attempts) =>
    JSON.stringify(
      attempts.map((steps) => [
        ...steps.flat().map((step) => (typeof step === "string" ? { sh: step } : step)),
        { end: "Done." },
      ]),
    );
  /** One list of steps for each attempt. A call that would ask is denied. */
  const attempts = (lists, ...flags) =>
    project.belay([
      "run",
      "--agent",
      "a",
      "--on-ask",
      "deny",
      "--title",
      "The task",
      "--json",
      ...flags,
      promptOf(...lists),
    ]);
  return {
    ...project,
    sh,
    promptOf,
    attempts,
    job: async (steps, ...flags) => (await attempts([steps], ...flags)).json,
    rollBack: async (...flags) =>
      (await project.belay(["rollback", "last", "--scope", "task_start", "--yes", "--json", ...flags])).json,
    undo: async () => (await project.belay(["rollback", "last", "--undo", "--yes", "--json"])).json,
    gitState: () => sh(GIT_STATE),
    /** Every file outside `.git` and `.belay`, with its checksum. */
    files: () => sh("find . \\( -name .git -o -name .belay \\) -prune -o -type f -exec cksum {} + | sort -k3"),
    /** The commands that the job was not allowed to run. */
    denied: async () =>
      (await project.belay(["logs", "last", "--json"])).json.entries.flatMap(({ event }) =>
        event.type === "call" && event.verdict !== "allow" ? [event.reason] : [],
      ),
  };
}

/** A person's command, run while the agent is between two calls. The call before it waits for the last one's snapshot. */
export const byPerson = (script) => [{ sh: "rm -f never-there" }, { run: `sleep 0.1; ${script}; sleep 0.1` }];

/** A guarded command, during which a person runs another. */
export function during(command, script) {
  const id = `during ${command} ${script}`;
  const call = { id, tool: "shell", kind: "shell", command };
  return [
    { send: { type: "call", call } },
    { run: command },
    { run: script },
    { send: { type: "result", id, ok: true, output: id } },
  ];
}

export const PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now";
