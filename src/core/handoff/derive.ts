import type { Signal, Stop } from "../guard-state.ts";
import { type Attempt, describeEnding } from "../job.ts";
import { formatDuration, oneLine, plural } from "../text.ts";
import type { AgentItem } from "./agent-block.ts";
import type { BlockedItem, Handoff } from "./handoff.ts";
import { fitOptions, optionsFor, proceed, type Situation } from "./options.ts";

const WHY_HUMAN: Record<Signal, string> = {
  tokens: "Only a person can add tokens to a job, or decide that the task is not worth more.",
  time: "Only a person can add time to a job, or decide that the task is not worth more.",
  cost: "Only a person can add money to a job, or decide that the task is not worth more.",
  loop: "The agent made no progress on its own, and more of the same would only spend the budget.",
  exploration: "The agent kept reading without acting, so the task may lack something that only a person knows.",
  fan_out: "The agent would not keep to its cap on subagents, and only a person can decide how the work is split.",
};

export function handoffForStop(stop: Stop, attempts: readonly Attempt[], situation: Situation): Handoff {
  const seen = stop.signal === "loop" && stop.output ? ` The last result began: ${oneLine(stop.output, 300)}` : "";
  const item = {
    problem: stop.reason + seen,
    attempts: attempts.map(describeAttempt),
    options: fitOptions(optionsFor(stop, situation), situation),
    whyHumanNeeded: WHY_HUMAN[stop.signal],
  };
  return { items: [item] };
}

export function handoffForAgent(
  items: readonly AgentItem[],
  attempts: readonly Attempt[],
  situation: Situation,
): Handoff {
  return { items: items.map((item) => agentItem(item, attempts, situation)) };
}

function agentItem(item: AgentItem, attempts: readonly Attempt[], situation: Situation): BlockedItem {
  const proposed = item.recommendations.map(({ text, risk, rationale }) => {
    const option = proceed(
      situation,
      { message: `A person chose this: ${text}` },
      rationale ?? "The agent proposed it.",
    );
    return { ...option, risk: (["R0", "R1", "R2"] as const).find((grade) => risk?.startsWith(grade)) ?? "R1" };
  });
  const retry = proceed(
    situation,
    { message: `A person has looked into this: ${oneLine(item.problem, 200)} Try again.` },
    "For when you have removed the obstacle yourself.",
  );
  const options = fitOptions(proposed.length > 0 ? proposed : [retry], situation);
  const [, letter = "A", why] = /^(?:option[_ ]([A-Z])\b\W*)?(.*)$/i.exec(item.recommendation ?? "") ?? [];
  const index = letter.toUpperCase().charCodeAt(0) - "A".charCodeAt(0);
  const chosen = index < proposed.length ? options[index] : undefined;
  return {
    problem: item.problem,
    attempts: [...item.attempts, ...attempts.map(describeAttempt)],
    options,
    ...(chosen && { recommended: { index, why: why || chosen.rationale } }),
    whyHumanNeeded: item.whyHumanNeeded ?? "The agent reported that it cannot go on by itself.",
  };
}

function describeAttempt({ number, lane, startedAtMs, end }: Attempt): string {
  if (!end) return `Attempt ${number} on ${lane} is still running.`;
  const calls = end.calls > 0 ? ` and made ${plural(end.calls, "call")}, the last \`${end.lastCall}\`` : "";
  const outcome = oneLine(describeEnding(end.ending), 400);
  return `Attempt ${number} on ${lane} ran for ${formatDuration(end.atMs - startedAtMs)}${calls}. ${outcome}`;
}
