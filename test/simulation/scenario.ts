import type { EffectAction } from "../../src/core/effect.ts";
import type { Random } from "./random.ts";

/** One project's folders. Jobs that write the same one take turns. */
export const WORKSPACES = 6;

export const SETTINGS = `
sandbox: off
snapshots: { enabled: false }
approvals: { wait: 4s }
breakers: { threshold: 2, infra: { threshold: 1, cooldown: 4s, max_cooldown: 8s }, signature: { cooldown: 4s, max_cooldown: 8s } }
failures: { overloaded: { max_waits: 0 }, quota_exhausted: { backoff: 4s } }
lanes:
  main: { agent: command, command: [main, "{prompt}"], hooks: true, concurrency: 3 }
  backed: { agent: command, command: [backed, "{prompt}"], hooks: true, fallback: [main] }
  plain: { agent: command, command: [plain, "{prompt}"] }
  judge: { agent: command, command: [judge, "{prompt}"] }
`;

const REFUSALS = ["verdict: changes", "verdict: changes", "verdict: approve\nOn second thought, no."];

export type Step = { type: "read" } | { type: "push" } | { type: "effect"; action: EffectAction };

/** A job as it is asked for, and what its agents will do. */
export interface Task {
  prompt: string;
  atMs: number;
  lane: string;
  workspace: number;
  /** `keyed` is submitted until it is accepted. `run` stays in the foreground. */
  door: "submit" | "keyed" | "run";
  /** It follows the last job that was accepted. */
  follows: boolean;
  cancelAfterMs: number | null;
  steps: Step[];
  /** The step that its agents have come to. */
  progress: number;
  /** How many more of its agents will fail by their own fault. */
  failures: number;
  /** What its next reviewers will answer, before they approve. Null if it needs no review. */
  reviews: string[] | null;
  /** When a person sends it a message, counted from its submission. */
  tellAfterMs: number[];
}

export interface Scenario {
  /** By their hosts. */
  workers: string[];
  tasks: Task[];
  /** Effects that scripts ask for outside any job. Two may race for one. */
  scripts: { atMs: number; action: EffectAction }[];
  /** A provider that turns its lane's agents away for a time. */
  provider: { lane: string; error: string; untilMs: number } | null;
}

export function scenarioOf(random: Random): Scenario {
  const effect = (id: string): EffectAction => ({ id, name: "pay", payload: id, grade: random.pick(["R0", "R2"]) });
  // Jobs share these, so that two of them race for one.
  const shared = [effect("invoice 1"), effect("invoice 2")];
  const step = (): Step =>
    random.pick<Step>([{ type: "read" }, { type: "push" }, { type: "effect", action: random.pick(shared) }]);
  const refund = effect("refund");
  const errors = ["API Error: 529 overloaded_error", "You exceeded your current quota: insufficient_quota"];
  const provider = random.chance(25)
    ? {
        lane: random.pick(["main", "main", "main", "backed"]),
        error: random.pick(errors),
        untilMs: random.int(6000, 12_000),
      }
    : null;
  return {
    workers: random.chance(25) ? ["a", "b", "a"] : ["a", "b"],
    tasks: random.some(provider ? 3 : 2, 4, (index) => ({
      prompt: `Fix the ${["parser", "build", "docs", "login"][index]}`,
      atMs: random.int(0, 6000),
      lane: provider?.lane ?? random.pick(["main", "main", "backed", "plain"]),
      workspace: random.int(0, WORKSPACES - 1),
      door: random.pick(["submit", "submit", "keyed", "keyed", "run"]),
      follows: random.chance(10),
      cancelAfterMs: random.chance(15) ? random.int(0, 12_000) : null,
      steps: random.some(1, 2, step),
      progress: 0,
      failures: random.pick([0, 0, 0, 0, 1, 2]),
      reviews: random.chance(25) ? random.some(0, 2, () => random.pick(REFUSALS)) : null,
      tellAfterMs: random.chance(30) ? random.some(1, 2, () => random.int(0, 12_000)) : [],
    })),
    scripts: random.chance(35) ? random.some(1, 2, () => ({ atMs: random.int(0, 4000), action: refund })) : [],
    provider,
  };
}
