import { stripVTControlCharacters } from "node:util";
import { agentOf } from "../../agents/index.ts";
import type { InstalledHooks } from "../../agents/installed-hooks.ts";
import { readAnyScreen, type Screen } from "../../agents/screen.ts";
import { type Hold, hold, type Refusal, refusal } from "../../core/admission.ts";
import type { Job, ProcessIdentity, TmuxSession } from "../../core/job.ts";
import { withheldFrom } from "../../core/notify/receivers.ts";
import { below } from "../../core/paths.ts";
import type { Lane } from "../../core/policy.ts";
import { isShell, programOf, runsProgram } from "../../core/programs.ts";
import { AgentRegistry } from "../../host/bindings.ts";
import { type ProcessInfo, sameProcess } from "../../host/processes/table.ts";
import { realPath } from "../../host/real-path.ts";
import { type Pane, Tmux } from "../../host/tmux.ts";
import type { Runtime } from "../runtime.ts";

/**
 * How long a screen must stay unchanged to count as idle. An agent without hooks gives no other sign, so it takes
 * longer.
 */
const STILL_MS = { hooked: 500, plain: 2000 };

/** An agent may show its prompt before its first hook has run. */
const FIRST_HOOK_MS = 10_000;
const STARTED_MS = 120_000;

export type PaneView =
  | { state: "absent" }
  | { state: "other_program"; program: string }
  | { state: Screen | "unhooked" | "elsewhere"; pane: Pane; agent: ProcessIdentity; changed: boolean };

/** Reads the state of a tmux session from its processes and its screen. It never types anything. */
export class SessionWatch {
  readonly tmux: Tmux;
  readonly #rt: Runtime;
  readonly #job: Pick<Job, "policy" | "workspace">;
  readonly #name: string;
  #flag: string | undefined;
  #screen: { text: string; sinceMs: number } | null = null;

  constructor(rt: Runtime, job: Pick<Job, "policy" | "workspace">, session: TmuxSession) {
    this.tmux = new Tmux(session, { ...rt.env, ...withheldFrom(job.policy) });
    this.#rt = rt;
    this.#job = job;
    this.#name = session.name;
  }

  /**
   * With `only`, no other process counts as the agent. `pasted` is text that Belay pasted, so a question in it is no
   * dialog.
   */
  async look(only?: ProcessIdentity, pasted = ""): Promise<PaneView> {
    const {
      policy: { lane },
      workspace,
    } = this.#job;
    const panes = await this.tmux.panes();
    if (!panes) return { state: "absent" };
    const isAgent = (each: ProcessInfo): boolean =>
      only ? sameProcess(each, only) : programsOf(lane).some((name) => runsProgram(each.argv(), name));
    const pane = panes.find(({ foreground }) => foreground.some(isAgent));
    const agent = pane?.foreground.find(isAgent);
    if (!pane || !agent)
      return { state: "other_program", program: programOf(panes[0]?.foreground.at(-1)?.argv() ?? []) };

    const text = await this.tmux.screen(pane.id);
    const nowMs = this.#rt.clock.nowMs();
    const changed = text !== this.#screen?.text;
    const screen = this.#screen && !changed ? this.#screen : { text, sinceMs: nowMs };
    this.#screen = screen;
    const seen = { pane, agent: { pid: agent.pid, started: agent.started }, changed };
    if (!only && below(workspace, realPath(pane.folder)) === null) return { ...seen, state: "elsewhere" };
    const installedHooks = await agentOf(lane).installedHooks?.();
    this.#flag = installedHooks?.sessionFlag;
    // Nothing may be typed into a screen that Belay cannot read.
    if (pane.diverted || (installedHooks && !installedHooks.readScreen)) return { ...seen, state: "dialog" };
    const state = installedHooks?.readScreen
      ? await installedHooks.readScreen(text)
      : readAnyScreen(without(pasted, text));
    if (state !== "idle") return { ...seen, state };
    const isNew = nowMs - agent.startedAtMs() < STARTED_MS && nowMs - screen.sinceMs < FIRST_HOOK_MS;
    if (installedHooks && !only && !this.#isHooked(installedHooks, agent))
      return { ...seen, state: isNew ? "busy" : "unhooked" };
    const hookedStillMs = only ? 0 : STILL_MS.hooked;
    const stillMs = installedHooks ? hookedStillMs : STILL_MS.plain;
    return { ...seen, state: nowMs - screen.sinceMs < stillMs ? "busy" : "idle" };
  }

  #isHooked({ sessionFlag, willRunHooks }: InstalledHooks, agent: ProcessInfo): boolean {
    const { env } = this.#rt;
    if (sessionFlag && !agent.argv().includes(sessionFlag)) return false;
    return (
      new AgentRegistry(env).isHooked(agent) || (willRunHooks?.(agent.startedAtMs(), this.#job.workspace, env) ?? false)
    );
  }

  /** What keeps a job from being delivered to a session in this state. */
  obstacle(view: PaneView): Hold | Refusal | null {
    const {
      policy: { lane },
      workspace,
    } = this.#job;
    const session = `tmux session ${this.#name}`;
    const refuse = (why: string): Refusal => refusal(`Nothing was typed: ${session} ${why}`);
    switch (view.state) {
      case "idle":
        return null;
      case "absent":
        return lane.command || agentOf(lane).program
          ? null
          : refuse(`is gone, and lane ${lane.name} has no \`command\` to start it with.`);
      case "other_program": {
        const found = isShell(view.program) ? `is at a shell (${view.program})` : `runs ${view.program || "nothing"}`;
        return refuse(
          `${found}, not ${programsOf(lane)[0]}. Start the agent there, or end the session, so that Belay starts one.`,
        );
      }
      case "elsewhere":
        return refuse(
          `works in ${view.pane.folder}, outside ${workspace}. Name another session, or set the lane's \`workspace\`.`,
        );
      case "unhooked":
        return refuse(
          `runs ${lane.agent} without Belay's hooks. Run \`belay hooks install --user --agent ${lane.agent}\`, and start the agent there again${this.#flag ? `, with ${this.#flag}` : ""}.`,
        );
      case "busy":
        return hold("session", `${session} to be idle`);
      case "draft":
        return { ...hold("session", `${session}, where somebody has begun to type`), forKeys: true };
      case "dialog":
        return { ...hold("session", `${session}, which shows a question or a menu`), forKeys: true };
    }
  }
}

function programsOf(lane: Lane): string[] {
  if (lane.foreground) return [lane.foreground];
  return [agentOf(lane).program ?? "", programOf(lane.command ?? [])].filter(Boolean);
}

function without(pasted: string, screen: string): string {
  const isEcho = (line: string): boolean => pasted.includes(stripVTControlCharacters(line).replace(/^\W+|\W+$/g, ""));
  return pasted === ""
    ? screen
    : screen
        .split("\n")
        .filter((line) => !isEcho(line))
        .join("\n");
}
