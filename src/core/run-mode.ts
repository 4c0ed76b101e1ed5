import type { Attempt, AttemptReason, Job, TmuxSession } from "./job.ts";
import type { Lane } from "./policy.ts";
import { BUILT_IN_ROLES, type Role } from "./roles.ts";

/** What an attempt is for: the job's own `work`, a `consult` in which a peer gives advice on it, or its `review`. */
type Purpose = "work" | "consult" | "review";

type Kind =
  /** Belay launches the agent as a child process. */
  | { kind: "process" }
  /** The agent lives in a tmux session, and Belay types the job into it. */
  | { kind: "tmux"; session: TmuxSession }
  /** The agent is a loop in a program that uses the library. Only that program can run the job. */
  | { kind: "library" }
  /** A person started the agent, and its installed hooks call Belay. */
  | { kind: "by_hand" };

/** How one attempt's agent is run. It is derived from the job and the attempt's cause, and is never stored. */
export type RunMode = Kind & {
  purpose: Purpose;
  lane: Lane;
  role: Role;
  /** Each call passes the guard. If not, Belay sees only the agent's output and what it changed. */
  seesCalls: boolean;
};

type Cause = Pick<AttemptReason, "cause">;

/** With no cause, this is how the job's own work is run. */
export function runModeOf(
  { policy, session }: Pick<Job, "policy" | "session">,
  why: Cause = { cause: "start" },
): RunMode {
  const purpose = purposeOf(why);
  if (purpose !== "work") {
    // A second agent is launched afresh wherever the job's own agent lives, and only reads whatever the job's role is.
    const lane = (purpose === "review" ? policy.review?.lane : policy.peer) ?? policy.lane;
    return { kind: "process", purpose, lane, role: BUILT_IN_ROLES.reviewer, seesCalls: lane.hooks };
  }
  const { lane, role } = policy;
  const work = { purpose: "work", lane, role, seesCalls: lane.hooks } as const;
  if (lane.inProcess) return { kind: "library", ...work };
  if (isByHand(why)) return { kind: "by_hand", ...work };
  return session ? { kind: "tmux", session, ...work } : { kind: "process", ...work };
}

/** Of the attempt that is running, or else of the next one. */
export function currentRunMode(job: Job): RunMode {
  const { status } = job;
  if (status.state === "running") return runModeOf(job, status);
  return runModeOf(job, status.state === "queued" ? status.why : undefined);
}

export function purposeOf({ cause }: Cause): Purpose {
  return cause === "consult" || cause === "review" ? cause : "work";
}

/** How an attempt is named at the start of a sentence. `attempt` is its ordinal. */
export function attemptName({ cause, attempt }: Cause & { attempt: number }): string {
  return purposeOf({ cause }) === "work" ? `Attempt ${attempt}` : `The ${cause}`;
}

export function isWork({ why }: Pick<Attempt, "why">): boolean {
  return purposeOf(why) === "work";
}

/** The attempts of the job's latest follow-up, or all of them if it has had none. */
export function sinceLastDone(attempts: readonly Attempt[]): readonly Attempt[] {
  return attempts.slice(
    Math.max(
      0,
      attempts.findLastIndex(({ why }) => why.cause === "follow_up"),
    ),
  );
}

export function isByHand({ cause }: Cause): boolean {
  return cause === "by_hand";
}

/** A child process with no hooks: its stdout is its answer, and its exit code decides. */
export function isPlainProgram({ kind, seesCalls }: RunMode): boolean {
  return kind === "process" && !seesCalls;
}

/** The user's own code keeps no conversation, so Belay cannot tell it what failed, and running it again may repeat its work. */
export function isOwnCode(mode: RunMode): boolean {
  return mode.kind === "library" || isPlainProgram(mode);
}

/** Null for the one kind that Belay launches itself, and so can put in a sandbox. Completes "no sandbox, because …". */
export function whyNoSandbox({ kind }: RunMode): string | null {
  switch (kind) {
    case "process":
      return null;
    case "tmux":
      return "it runs in a tmux session";
    case "library":
      return "it is a loop in a program of your own";
    case "by_hand":
      return "the agent was started by hand";
  }
}
