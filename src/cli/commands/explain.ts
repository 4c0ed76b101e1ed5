import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { locateProject } from "../../config/project.ts";
import { roleNamed } from "../../config/roles.ts";
import { BelayError } from "../../core/errors.ts";
import { parseObject, stringOf } from "../../core/json.ts";
import { type Judgement, judge } from "../../core/risk/judge.ts";
import { listOf } from "../../core/text.ts";
import { readLines } from "../../host/read-lines.ts";
import { configOf } from "../../supervisor/config.ts";
import { pathPolicyOf } from "../../supervisor/workspace/path-policy.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { out, print, printJson, printPaced, safe, table } from "../view/terminal.ts";

type Explanation = Pick<Judgement, "grade" | "verdict" | "reason" | "destroys" | "parts">;

export async function explain(
  words: readonly string[],
  options: JsonOption & { role?: string; workspace?: string; batch?: boolean },
): Promise<void> {
  if (Boolean(options.batch) === words.length > 0)
    throw new BelayError("bad_usage", "Give one command, in quotes, or --batch and JSON lines on stdin.");
  const given = options.workspace === undefined ? null : resolve(options.workspace);
  const { root } = await locateProject(given && existsSync(given) ? given : process.cwd());
  const config = configOf(root);
  const context = {
    role: roleNamed(config.roles, options.role).role,
    rules: config.rules,
    pathPolicy: pathPolicyOf(given ?? root, config, process.env),
  };
  const explained = (command: string): Explanation => {
    const { grade, verdict, reason, destroys, parts } = judge(
      { tool: "Bash", kind: "shell", command, paths: [], cwd: given ?? process.cwd() },
      context,
    );
    return { grade, verdict, reason, destroys, parts };
  };
  if (options.batch) return batch(explained);
  if (options.json) printJson(explained(words.join(" ")));
  else print(report(explained(words.join(" "))));
}

/** A bad line gets an answer too, so that the output stays in step with the input. */
async function batch(explained: (command: string) => Explanation): Promise<void> {
  for await (const { number, text } of readLines("-")) {
    const command = stringOf(parseObject(text)?.command);
    const reason = `Line ${number} must be a JSON object with a "command" string.`;
    if (command === undefined) process.exitCode = EXIT.usage;
    await printPaced(
      JSON.stringify(
        command === undefined ? { grade: "R2", verdict: "deny", reason, error: "bad_input" } : explained(command),
      ),
    );
  }
}

function report({ grade, verdict, reason, destroys, parts }: Explanation): string {
  const colour = { allow: out.green, ask: out.yellow, deny: out.red };
  const rows = parts.map((part) => [`  ${part.grade}`, colour[part.verdict](part.verdict), safe(part.reason)]);
  return [
    `${out.bold(`${grade} ${colour[verdict](verdict)}`)}: ${safe(reason)}`,
    ...(parts.length > 1 ? [table(rows)] : []),
    ...(verdict === "allow" && destroys.length > 0
      ? [`In a job, this asks unless a snapshot covers ${safe(listOf(destroys, 5))}.`]
      : []),
  ].join("\n");
}
