import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PROJECT_FILE } from "../../config/project.ts";
import { BelayError } from "../../core/errors.ts";
import type { Env } from "../../core/machine.ts";
import { gitIn } from "../../host/git.ts";
import { runBriefly } from "../../host/processes/run.ts";
import { belayCommand } from "../../host/self.ts";
import { out, print, safe, say } from "../view/terminal.ts";

/** Makes a small library with a list of six tasks, and a lane whose scripted agent does them. */
export async function makeLibrary(cwd: string, env: Env): Promise<void> {
  // The bundle stands in `dist/`, beside `examples/`.
  const source = join(__dirname, "../examples/night");
  const settings = {
    checks: ["node --test"],
    lanes: { scripted: { agent: "command", command: [process.execPath, join(source, "agent.mjs")] } },
  };
  cpSync(join(source, "project"), cwd, { recursive: true });
  writeFileSync(join(cwd, PROJECT_FILE), JSON.stringify(settings));
  const git = gitIn(cwd, env);
  await git.run("init", "--initial-branch", "main");
  await git.run("add", ".");
  await git.run("commit", "--message", "Start the library");
}

export const SUBMIT_LIST = ["submit", "--from", "TODO.md", "--agent", "scripted"];

/** The second half of `belay demo`: six real jobs on a scripted agent, from a list to main. `folder` is thrown away. */
export async function demoNight(folder: string): Promise<void> {
  const [cwd, home] = [join(folder, "library"), join(folder, "user")];
  const env = {
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    HOME: home,
    BELAY_HOME: join(folder, "home"),
  };
  mkdirSync(home);
  writeFileSync(join(home, ".gitconfig"), "[user]\nname = Belay demo\nemail = demo@example.invalid\n");
  await makeLibrary(cwd, env);

  async function show(...args: string[]): Promise<void> {
    print(out.bold(`\n$ belay ${args.join(" ")}`));
    const ran = await runBriefly(belayCommand(...args), { env, cwd });
    if (!ran?.ok && !ran?.stdout) throw new BelayError("launch_failed", `The demo's command failed: ${ran?.stderr}`);
    if (ran.stdout) print(safe(ran.stdout.trimEnd()));
  }
  say("Now a night's work on a small library. Two of its six tasks conflict, and two pass apart but fail together.");
  await show(...SUBMIT_LIST);
  await show("worker", "--once");
  await show("land");
  await show("land", "--all");
  await show("land", "--all", "--resolve");
  print(out.bold("\n$ git log --oneline"));
  print(safe(await gitIn(cwd, env).run("log", "--oneline")));
  say("Main moved only to commits that passed the checks.");
}
