import { parse } from "yaml";
import { oneLine } from "../text.ts";

const MAX_BLOCK_CHARS = 64_000;
const MAX_ITEMS = 10;
const NOTHING = /^(\[\s*\]|\{\s*\}|~|\d|(false|none|nothing|null|n\/a)\b|no\s*($|[.,#-])|#|$)/i;

/** An item of a `blocked:` block, in the agent's own words. Only the problem is sure to be there. */
export interface AgentItem {
  problem: string;
  attempts: string[];
  recommendations: { text: string; risk: string | undefined; rationale: string | undefined }[];
  recommendation: string | undefined;
  whyHumanNeeded: string | undefined;
}

/**
 * The items of the last `blocked:` block in an answer. A block that names a `problem` counts anywhere. A block without
 * one counts only at the very end, because an answer may quote a file with a `blocked:` key. It never counts from a
 * plain program, which may print anything.
 */
export function agentBlock(answer: string, plain = false): AgentItem[] {
  const lines = answer
    .slice(-MAX_BLOCK_CHARS)
    .trimEnd()
    .replace(/^(?:#+ |\*\*)?blocked(?::\*\*|\*\*:|:)(?=\s|$)/gim, "blocked:")
    .split(/\r?\n/);
  const start = lines.findLastIndex((line) => /^ *blocked:(\s|$)/.test(line));
  if (start < 0) return [];
  const indent = lines[start]?.search(/\S/) ?? 0;
  const rest = lines.slice(start + 1);
  const length = rest.findIndex((line) => line.trim() !== "" && line.search(/\S/) <= indent && !/^ *- /.test(line));
  const block = [lines[start] ?? "", ...(length < 0 ? rest : rest.slice(0, length))].map((line) => line.slice(indent));
  const text = block.join("\n").slice("blocked:".length).trim();

  const items = parsedItems(block.join("\n"));
  if (items.length > 0) return items;
  const isLast = length < 0 || rest.slice(length).every((line) => /^\s*(`{3,}|~{3,})?\s*$/.test(line));
  const meant = /\bproblem:/.test(text) || (!plain && isLast && indent === 0 && !NOTHING.test(text));
  return meant ? [itemOf({ problem: text })] : [];
}

function parsedItems(block: string): AgentItem[] {
  let blocked: unknown;
  try {
    ({ blocked } = parse(block, { schema: "failsafe", logLevel: "error" }));
  } catch {
    return [];
  }
  return [blocked]
    .flat()
    .filter((item): item is Record<string, unknown> => typeof item === "object" && item !== null && "problem" in item)
    .slice(0, MAX_ITEMS)
    .map(itemOf);
}

function itemOf(item: Record<string, unknown>): AgentItem {
  return {
    problem: texts(item.problem).join(" ") || "The agent reported that it is blocked, without saying by what.",
    attempts: texts(item.attempts),
    recommendations: texts(item.recommendations).map((line) => {
      const [text = "", ...fields] = line.replace(/^option_\w+:\s*/i, "").split(/\s*\|\s*(?=risk:|rationale:)/);
      const field = (name: string): string | undefined =>
        fields
          .find((each) => each.startsWith(name))
          ?.slice(name.length)
          .trim();
      return { text, risk: field("risk:"), rationale: field("rationale:") };
    }),
    recommendation: texts(item.agent_recommendation)[0],
    whyHumanNeeded: texts(item.why_human_needed)[0],
  };
}

/** An unquoted line that holds a colon parses as a map, and is turned back into the line that was meant. */
function texts(value: unknown): string[] {
  const flatten = (each: unknown): string =>
    typeof each === "object" && each !== null
      ? Object.entries(each)
          .map(([key, item]) => `${key}: ${flatten(item)}`)
          .join(" | ")
      : String(each ?? "");
  return [value]
    .flat()
    .map((each) => oneLine(flatten(each), 2000))
    .filter(Boolean);
}
