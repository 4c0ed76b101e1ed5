import { z } from "zod";
import { countFrom, DOLLARS, DURATION, type Quantity, TOKENS } from "./quantities.ts";

const MAX_RECOMMENDATIONS = 9;

function quantity(kind: Quantity, description: string) {
  const message = `must be ${kind.expected}`;
  return z
    .union([z.number(), z.string()], message)
    .transform((value, context) => {
      const parsed = kind.parse(String(value));
      if (parsed === null) context.addIssue(`${message}, not ${JSON.stringify(value)}`);
      return parsed ?? z.NEVER;
    })
    .nullish()
    .describe(description);
}

const word = z.union([z.string(), z.number(), z.boolean()], "must be text").transform(String);
const name = word.refine((text) => /^[^\p{Cc}]{1,200}$/u.test(text), "must be 1 to 200 characters on one line");
const words = z.array(word, "must be a list, such as [./agent.sh, --fast]");

export const budgetSchema = z.strictObject({
  token_budget_per_task: quantity(TOKENS, "Fresh input, cache writes and output, over all attempts and subagents."),
  time_budget_seconds: quantity(DURATION, "Running time. Waiting and a sleeping machine are not counted."),
  cost_budget_per_session: quantity(DOLLARS, "Estimated US dollars for a job and its children."),
  repeated_exploration_limit: quantity(countFrom(1), "How often the same unchanged lines or folder may be read."),
  max_subagent_depth: quantity(countFrom(0), "How deeply subagents may nest."),
  max_subagents: quantity(countFrom(0), "How many subagents a job may start in all."),
  handoff_recommendations_min: quantity(countFrom(1, MAX_RECOMMENDATIONS), "The fewest options in a handoff."),
  handoff_recommendations_max: quantity(countFrom(1, MAX_RECOMMENDATIONS), "The most options in a handoff."),
});

const laneSchema = z.strictObject({
  agent: name.nullish().describe("The kind of program. A lane that is named after an agent needs none."),
  command: words.min(1, "must name a program").nullish().describe("The program and its arguments."),
  args: words.nullish().describe("More arguments for the program."),
  model: name.nullish(),
  hooks: z.boolean("must be true or false").nullish().describe("The `command` speaks Belay's hook protocol."),
  env: z
    .record(z.string(), word, "must be a map of names to values")
    .nullish()
    .describe("Variables to set for the agent."),
  unset_env: z.array(name, "must be a list of names").nullish().describe("Variables to hide from the agent."),
  budget: budgetSchema.nullish().describe("Overrides the budget file for this lane."),
});

export const projectSchema = z.strictObject({
  project: name.nullish().describe("Names the project across hosts. By default its path does."),
  jobs_dir: name.nullish().describe("Where briefs, results and handoffs are written."),
  lanes: z.record(name, laneSchema.nullable(), "must be a map of lane names to their settings").nullish(),
});

export type BudgetSettings = z.output<typeof budgetSchema>;
export type LaneSettings = z.output<typeof laneSchema>;
export type ProjectSettings = z.output<typeof projectSchema>;
