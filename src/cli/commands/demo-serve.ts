import { cpSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { locateProject } from "../../config/project.ts";
import type { Env } from "../../core/machine.ts";
import { shellLine } from "../../core/text.ts";
import { gitIn } from "../../host/git.ts";
import { runBriefly } from "../../host/processes/run.ts";
import { belayCommand } from "../../host/self.ts";
import { removeCopy } from "../../host/workspace-copy.ts";
import { jobServiceOf, withRuntime } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { say } from "../view/terminal.ts";
import { makeLibrary, SUBMIT_LIST } from "./demo-night.ts";
import { serveIn } from "./serve.ts";

/** The first word of a task names its play in `examples/demo/plays.mjs`. */
const JOBS = [
  { lane: "primary", role: "reviewer", prompt: "Review the refund script" },
  { lane: "backup", role: "planner", prompt: "Plan prices in several currencies" },
  { lane: "features", prompt: "Add discount codes to the cart" },
  { lane: "billing", prompt: "Refund order 1042" },
  { lane: "fixes", prompt: "Fix the ranking of search results" },
  { lane: "release", prompt: "Release version 2.4.0" },
  { lane: "docs", prompt: "Document every endpoint of the API" },
];

/** Real jobs on a scripted agent, in the dashboard. The projects and the store are thrown away. */
export async function serveDemo({ json, port = 0 }: JsonOption & { port?: number }): Promise<void> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "belay-demo-")));
  // Until the worker handles signals, one would end the process and leave the folder behind. So it is kept for it.
  let interrupted = false;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => (interrupted = true));
  try {
    const env = await setUp(folder);
    const project = await locateProject(join(folder, "project"));
    say(
      "Real jobs will run in two temporary projects. Their model is scripted, so no key is used and nothing is billed.",
    );
    await withRuntime(env, async (own) => {
      const rt = { ...own, actor: "demo" };
      async function ready(): Promise<void> {
        if (interrupted) return void process.emit("SIGINT");
        const service = jobServiceOf(rt, project);
        for (const { lane, ...request } of JOBS)
          if (!interrupted) await service.submit({ ...request, target: { lane }, limits: {} });
        if (!interrupted) await runBriefly(belayCommand(...SUBMIT_LIST), { env, cwd: join(folder, "library") });
      }
      await serveIn(rt, project, { port, host: "127.0.0.1", json, all: true }, { ready, impatient: true });
    });
  } finally {
    await removeCopy(folder);
  }
  say("The demo's files are now removed. Next, in a project of yours: belay serve");
}

/** Gives an environment that leads to none of the user's settings or logins. */
async function setUp(folder: string): Promise<Env> {
  // The bundle stands in `dist/`, beside `examples/`.
  const source = join(__dirname, "../examples/demo");
  const [bin, user] = [join(folder, "bin"), join(folder, "user")];
  cpSync(join(source, "project"), join(folder, "project"), { recursive: true });
  for (const each of [bin, user]) mkdirSync(each);
  const programs = { belay: belayCommand(), "scripted-agent": [process.execPath, join(source, "agent.mjs")] };
  for (const [name, argv] of Object.entries(programs))
    writeFileSync(join(bin, name), `#!/bin/sh\nexec ${shellLine(argv)} "$@"\n`, { mode: 0o755 });
  writeFileSync(join(user, ".gitconfig"), "[user]\nname = Belay demo\nemail = demo@example.invalid\n");
  const env = {
    PATH: `${bin}:${dirname(process.execPath)}:${process.env.PATH}`,
    HOME: user,
    BELAY_HOME: join(folder, "home"),
  };

  const git = gitIn(join(folder, "project/release"), env);
  await git.run("init", "--bare", join(folder, "origin.git"));
  await git.run("init", "--initial-branch", "main");
  await git.run("remote", "add", "origin", join(folder, "origin.git"));
  await git.run("add", ".");
  await git.run("commit", "--message", "Start the changelog");
  await git.run("push", "origin", "main");
  await makeLibrary(join(folder, "library"), env);
  return env;
}
