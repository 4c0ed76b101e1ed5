import { mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Agent } from "../../agents/agent.ts";
import { AGENTS } from "../../agents/index.ts";
import type { InstalledHooks } from "../../agents/installed-hooks.ts";
import { type Config, loadConfig } from "../../config/load.ts";
import { locateProject } from "../../config/project.ts";
import { explainSystemError, messageOf } from "../../core/errors.ts";
import { type JsonObject, stringOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { isoOf, oneLine } from "../../core/text.ts";
import { systemClock } from "../../host/clock.ts";
import { runBriefly } from "../../host/processes/run.ts";
import { liveWorkers } from "../jobs/fleet-workers.ts";
import { findInstalls } from "../runners/by-hand/install.ts";
import { openRuntime } from "../runtime.ts";
import { checkNotifications } from "./check-notifications.ts";
import { checkSandbox } from "./check-sandbox.ts";
import { scheduleMismatch, scheduleProblem } from "./check-schedules.ts";
import { type CheckFinding, ok } from "./finding.ts";

/** The call that tests an installed hook. Belay always denies it, and it is harmless, as no request has this id. */
const PROBE = "belay approve 00000000";

interface Finding extends CheckFinding {
  name: string;
}

export async function diagnose(root: string, env: Env): Promise<{ findings: Finding[]; sources: Config["sources"] }> {
  let config: Config | undefined;
  const checks: [string, () => Promise<CheckFinding>][] = [
    [
      "settings",
      async () => {
        config = loadConfig(root, AGENTS, env);
        return ok(`lanes: ${[...config.lanes.keys()].join(", ")}`);
      },
    ],
    ["store", () => checkStore(env)],
    ["git", () => checkTool(["git", "--version"], env, "Snapshots need it.")],
    ["tmux", () => checkTool(["tmux", "-V"], env, "Jobs for --agent-session need it.")],
    ["sandbox", () => checkSandbox(env, config)],
  ];
  for (const [name, agent] of Object.entries(AGENTS)) {
    const installedHooks = await agent.installedHooks?.();
    if (agent.program) checks.push([name, () => checkAgent(name, agent, config, { env, cwd: root })]);
    if (installedHooks) checks.push([`${name} hooks`, () => checkHooks(name, installedHooks, root, env)]);
  }
  const findingOf = async ([name, check]: (typeof checks)[number]): Promise<Finding> => {
    const failed = (error: unknown): CheckFinding => ({
      status: "fail",
      detail: "cannot be used",
      fix: messageOf(explainSystemError(error)),
    });
    return { name, ...(await check().catch(failed)) };
  };
  const findings = await Promise.all(checks.map(findingOf));
  if (env.BELAY_DATABASE_URL) findings.push(await findingOf(["fleet", () => checkFleet(root, env)]));
  const receivers = config?.notify ?? [];
  if (receivers.length > 0) findings.push(await findingOf(["notify", () => checkNotifications(root, receivers, env)]));
  return { findings: [...findings, ...(config ? checkSchedules(config) : [])], sources: config?.sources ?? [] };
}

function checkSchedules(config: Config): Finding[] {
  const nowMs = systemClock.nowMs();
  return config.schedules.map((schedule) => {
    const problem = scheduleProblem(config, schedule);
    if (problem)
      return { name: `schedule ${schedule.name}`, status: "fail", detail: "every tick would be skipped", fix: problem };
    const mismatch = scheduleMismatch(config, schedule, nowMs);
    const result: CheckFinding = mismatch
      ? { status: "warn", ...mismatch }
      : ok(`next at ${isoOf(schedule.tickAfter(nowMs))}, if a worker runs`);
    return { name: `schedule ${schedule.name}`, ...result };
  });
}

async function checkStore(env: Env): Promise<CheckFinding> {
  const { store } = await openRuntime(env);
  await store.close();
  return ok(env.BELAY_DATABASE_URL ? "PostgreSQL" : "SQLite");
}

async function checkTool(argv: readonly string[], env: Env, why: string): Promise<CheckFinding> {
  const ran = await runBriefly(argv, { env });
  return ran?.ok
    ? ok(ran.stdout.trim())
    : { status: "warn", detail: ran?.stderr ?? "not found", fix: `Install ${argv[0]}. ${why}` };
}

async function checkAgent(
  name: string,
  { program, testedVersion }: Agent,
  config: Config | undefined,
  where: { env: Env; cwd: string },
): Promise<CheckFinding> {
  const lane = config?.lanes.get(name)?.lane;
  const ran = await runBriefly([...((lane?.agent === name && lane.command) || [program ?? ""]), "--version"], where);
  if (!ran)
    return {
      status: "warn",
      detail: "not found",
      fix: `To use it, install it, or give its path as \`lanes.${name}.command\`.`,
    };
  if (!ran.ok) return { status: "fail", detail: oneLine(ran.stderr, 200), fix: "Install it again." };
  const version = /\d+\.\d+\.\d+/.exec(ran.stdout)?.[0] ?? "an unknown version";
  if (version === testedVersion) return ok(`${version}, the tested version`);
  return {
    status: "warn",
    detail: `${version}, but Belay was tested with ${testedVersion}`,
    fix: "If a job reports no hook or unknown usage, install the tested version.",
  };
}

async function checkHooks(name: string, installedHooks: InstalledHooks, root: string, env: Env): Promise<CheckFinding> {
  const installs = findInstalls(installedHooks, root, env);
  const [install, second] = installs;
  if (!install)
    return ok(`not installed; \`belay hooks install --agent ${name}\` guards sessions that you start yourself`);
  const problem = installedHooks.hookProblem(root, env);
  if (problem) return { status: "fail", detail: "installed, but the CLI will not run them", fix: problem };
  for (const { file, handlers } of installs) {
    const unguarded = gateEvents(installedHooks).find((event) => !isOnEveryCall(handlers.get(event)));
    const gateCommand = stringOf(handlers.get(gateEvents(installedHooks)[0] ?? "")?.command) ?? "";
    const answer = unguarded
      ? `it has no hook for every ${unguarded} event`
      : await probe(gateCommand, installedHooks, root, env);
    const fix = `Run \`belay hooks install --agent ${name}${file === installedHooks.settingsFile({ root }, env) ? "" : " --user"}\` again.`;
    if (!answer.includes("Only a person may"))
      return { status: "fail", detail: `the hook in ${file} did not judge the probe: ${oneLine(answer, 200)}`, fix };
  }
  if (installedHooks.isTrusted?.(install.file, env) === false) {
    return {
      status: "fail",
      detail: "the hook denied the probe, but the CLI skips it until you trust it",
      fix: installedHooks.afterInstall,
    };
  }
  if (!second) return ok(`the hook in ${install.file} denied the probe`);
  return {
    status: "warn",
    detail: "installed for both the project and the user",
    fix: `Run \`belay hooks uninstall --agent ${name}\`, so that no call is counted twice.`,
  };
}

/** The hook events that can stop an action. Hooks that an earlier release installed may lack some of them. */
function gateEvents(installedHooks: InstalledHooks): string[] {
  const handlers = installedHooks.handlers({ gate: "gate", report: "report" }, 0);
  return Object.keys(handlers).filter((event) => handlers[event]?.command !== "report");
}

function isOnEveryCall(handler: JsonObject | undefined): boolean {
  if (!handler || String(handler.command).includes("--report")) return false;
  return !handler.matcher || handler.matcher === "*";
}

/** Runs the installed hook as the agent's CLI would. It uses a temporary store, so that no job is left behind. */
async function probe(command: string, installedHooks: InstalledHooks, root: string, env: Env): Promise<string> {
  const home = mkdtempSync(join(tmpdir(), "belay-doctor-"));
  const alone = { ...env, BELAY_HOME: home, BELAY_DATABASE_URL: undefined, BELAY_URL: undefined };
  const ran = await runBriefly(["/bin/sh", "-c", command], {
    env: alone,
    cwd: root,
    input: JSON.stringify(installedHooks.probe(PROBE, root)),
  });
  // That ends the supervisor which the hook has started. The folder is moved first, since it may still be writing there.
  renameSync(home, `${home}.old`);
  rmSync(`${home}.old`, { recursive: true });
  return ran?.stdout || ran?.stderr || "it gave no answer";
}

async function checkFleet(root: string, env: Env): Promise<CheckFinding> {
  const { name } = await locateProject(root);
  const rt = await openRuntime(env);
  const workers = await rt.store.read((tx) => liveWorkers(rt, tx, name)).finally(() => rt.store.close());
  const workerInfos = workers.flatMap(({ info }) => (info ? `${info.host} (${info.lanes.join(", ")})` : []));
  const detail = `workers of ${name}: ${workerInfos.join("; ") || "none"}`;
  if (!name.startsWith("/")) return ok(detail);
  return {
    status: "warn",
    detail,
    fix: "Other hosts share its jobs only at this very path. Name it with `project:` in belay.yaml.",
  };
}
