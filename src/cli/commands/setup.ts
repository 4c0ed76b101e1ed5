import { AGENTS } from "../../agents/index.ts";
import { locateProject } from "../../config/project.ts";
import { BelayError } from "../../core/errors.ts";
import { findProgram } from "../../host/processes/find.ts";
import { diagnose } from "../../supervisor/admin/doctor.ts";
import { planHooks } from "../../supervisor/runners/by-hand/install.ts";
import { refuseInsideJob } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { out, print, printJson, safe, table } from "../view/terminal.ts";

export async function hooks(
  verb: "install" | "uninstall",
  { json, agent, user }: JsonOption & { agent?: string[]; user?: boolean },
): Promise<void> {
  await refuseInsideJob();
  const where = user ? "user" : await locateProject(process.cwd());
  const plans = [];
  for (const name of agent ?? defaultAgents(verb)) {
    const installedHooks = await (Object.hasOwn(AGENTS, name) ? AGENTS[name]?.installedHooks?.() : undefined);
    if (!installedHooks)
      throw new BelayError(
        "bad_usage",
        `\`${name}\` takes no hooks. Give --agent one of: ${defaultAgents("uninstall").join(", ")}.`,
      );
    plans.push(planHooks(verb, name, installedHooks, where, process.env));
  }
  const changes = plans.map((apply) => apply());
  if (json) return printJson({ hooks: changes });
  for (const { agent: name, file, changed, next } of changes) {
    const what = verb === "install" ? (changed ? "installed in" : "already in") : changed ? "removed from" : "not in";
    print(safe(`${name}: Belay's hooks are ${what} ${file}${next ? `\n  ${next}` : ""}`));
  }
}

/** Installing writes settings only for the CLIs that are there, or else for the default one. */
function defaultAgents(verb: "install" | "uninstall"): string[] {
  const all = Object.entries(AGENTS).filter(([, agent]) => agent.installedHooks);
  const found = all.filter(
    ([, { program }]) => verb === "uninstall" || findProgram(program ?? "", process.env, process.cwd()),
  );
  return (found.length > 0 ? found : all.slice(0, 1)).map(([name]) => name);
}

export async function doctor({ json }: JsonOption): Promise<void> {
  await refuseInsideJob();
  const { findings, sources } = await diagnose((await locateProject(process.cwd())).root, process.env);
  const ok = findings.every(({ status }) => status !== "fail");
  process.exitCode = ok ? EXIT.done : EXIT.failed;
  if (json) return printJson({ ok, checks: findings, settings: sources });
  const paint = { ok: out.green, warn: out.yellow, fail: out.red };
  print(
    table(
      findings.flatMap(({ name, status, detail, fix }) => [
        [paint[status](status), name, safe(detail)],
        ...(fix ? [["", "", safe(fix)]] : []),
      ]),
    ),
  );
  for (const file of new Set(sources.map((each) => each.file))) {
    const own = sources.filter((each) => each.file === file);
    const names = own.map(({ setting, overridden }) => (overridden ? `${setting} (the project's own holds)` : setting));
    print(safe(`\nFrom ${file}:\n  ${names.join(", ")}`));
  }
  const areRead = !findings.some(({ name, status }) => name === "settings" && status === "fail");
  if (areRead) print("\nEvery other setting has its default.");
}
