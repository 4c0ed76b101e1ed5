import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { locateProject } from "../../config/project.ts";
import { roleNamed } from "../../config/roles.ts";
import { rulesOfWaivers, type Waiver } from "../../core/approval.ts";
import { BelayError } from "../../core/errors.ts";
import type { Call } from "../../core/events.ts";
import { parseObject, stringOf } from "../../core/json.ts";
import { type Judgement, judge } from "../../core/risk/judge.ts";
import { listOf } from "../../core/text.ts";
import { databaseFile, homeOf } from "../../host/home.ts";
import { readLines } from "../../host/read-lines.ts";
import { waiversIn } from "../../supervisor/approvals/rules.ts";
import { configOf } from "../../supervisor/config.ts";
import { enclosingJob } from "../../supervisor/service/enclosing-job.ts";
import { pathPolicyOf } from "../../supervisor/workspace/path-policy.ts";
import { withRuntime } from "../context.ts";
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
  const { name, root } = await locateProject(given && existsSync(given) ? given : process.cwd());
  const config = configOf(root, process.env);
  const context = {
    role: roleNamed(config.roles, options.role).role,
    rules: config.rules,
    pathPolicy: pathPolicyOf(given ?? root, config, process.env),
  };
  const waivers = await waiversOf(name);
  const explained = (command: string): Explanation => {
    const call: Call = { tool: "Bash", kind: "shell", command, paths: [], cwd: given ?? process.cwd() };
    const judged = judge(call, context);
    const added = judged.verdict === "ask" ? rulesOfWaivers(waivers, judged.grade) : [];
    const waived = added.length > 0 ? judge(call, { ...context, rules: [...context.rules, ...added] }) : null;
    const { grade, verdict, reason, destroys, parts } = waived?.verdict === "allow" ? waived : judged;
    return { grade, verdict, reason, destroys, parts };
  };
  if (options.batch) return batch(explained);
  if (options.json) printJson(explained(words.join(" ")));
  else print(report(explained(words.join(" "))));
}

/** A job cannot read the store, and this command is no reason to make one. */
async function waiversOf(project: string): Promise<Waiver[]> {
  const { env } = process;
  const hasStore = env.BELAY_DATABASE_URL || existsSync(databaseFile(homeOf(env)));
  if (!hasStore || (await enclosingJob())) return [];
  return withRuntime(env, (rt) => rt.store.read((tx) => waiversIn(rt, tx, project)));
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
