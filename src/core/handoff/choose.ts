// Turns the letters that a person chose into one action.
import { BelayError } from "../errors.ts";
import { oneLine } from "../text.ts";
import { type Action, type Handoff, type LetteredOption, letteredOptions, type Option } from "./handoff.ts";

/** `letters` has one letter, or one for each of several problems, as in `A,C`. The risk is the highest of theirs. */
export function chosenOption(job: string, handoff: Handoff, letters: string): Pick<Option, "action" | "risk"> {
  const lettered = letteredOptions(handoff);
  const wanted = new Set(
    letters.split(",").map((each) =>
      each
        .trim()
        .toUpperCase()
        .replace(/^OPTION_/, ""),
    ),
  );
  const known = lettered.flat().map(({ letter }) => letter);
  if ([...wanted].some((letter) => !known.includes(letter))) {
    const fix = known.length > 0 ? `Choose one of: ${known.join(", ")}.` : "Resume it without --option.";
    throw new BelayError("bad_usage", `Job ${job} has no option ${letters}. ${fix}`);
  }
  const chosen = lettered.map((options) => options.filter(({ letter }) => wanted.has(letter)));
  const all = chosen.flat();
  if (all.length === 1) return all[0] as LetteredOption;
  if (chosen.some(({ length }) => length > 1))
    throw new BelayError("bad_usage", `The options ${letters} answer the same problem. Choose one for each.`);
  const risk =
    all
      .map((each) => each.risk)
      .sort()
      .at(-1) ?? "R0";
  const answers = chosen.flatMap(([option], item) =>
    option ? [{ ...option, problem: handoff.items[item]?.problem ?? "" }] : [],
  );
  return { risk, action: together(answers) };
}

function together(answers: readonly (LetteredOption & { problem: string })[]): Action {
  const joined: Extract<Action, { type: "continue" }> = { type: "continue" };
  const messages: string[] = [];
  for (const { letter, action, problem } of answers) {
    if (action.type !== "continue")
      throw new BelayError("bad_usage", `Option ${letter} decides for the whole job. Choose it alone.`);
    Object.assign(joined, action, { extra: { ...joined.extra, ...action.extra } });
    if (action.message) messages.push(`On "${oneLine(problem, 200)}": ${action.message}`);
  }
  return messages.length > 0 ? { ...joined, message: messages.join("\n\n") } : joined;
}
