import type { Budget } from "./budget.ts";

export interface Lane {
  name: string;
  agent: string;
  /** The program and its leading arguments. Null: the agent's usual program, found on PATH. */
  command: readonly string[] | null;
  args: readonly string[];
  /** Where the program starts. Null: the workspace. */
  cwd: string | null;
  model: string | null;
  /** A `command` agent that speaks the hook protocol, as opposed to a plain program. */
  hooks: boolean;
  env: Readonly<Record<string, string>>;
  unsetEnv: readonly string[];
}

/** All that governs one job. It is frozen in the store at submission, so an agent cannot edit its own limits. */
export interface Policy {
  lane: Lane;
  /** The project's other lanes with an agent CLI, to which a handoff may offer the job. */
  otherLanes: readonly Lane[];
  budget: Budget;
  recommendations: { min: number; max: number };
  jobsDir: string;
}

/** What configuration needs to know of an agent. */
export interface AgentKind {
  /** The usual program, which also makes the agent a lane of its own name. Null if each lane must give one. */
  program: string | null;
  /** Why a lane's settings cannot work, and how to mend them. */
  laneProblem(lane: Lane): { key: string; text: string } | null;
}
