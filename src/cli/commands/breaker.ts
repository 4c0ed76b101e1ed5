import { BelayError } from "../../core/errors.ts";
import { withoutUnset } from "../../core/json.ts";
import type { OpenAction, StrategyName } from "../../core/recovery.ts";
import { formatDuration } from "../../core/text.ts";
import { resetNamed } from "../../supervisor/breakers/reset.ts";
import { BREAKER_PATH, type ScriptAnswer, type ScriptRequest, serveScript } from "../../supervisor/breakers/script.ts";
import { enclosingJob } from "../../supervisor/service/enclosing-job.ts";
import { configFor, inProject } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { breakerLine, breakerTable } from "../view/breakers.ts";
import { print, printJson, safe } from "../view/terminal.ts";

interface BreakerOptions extends JsonOption {
  context: string;
  message?: string;
  source?: string;
  details?: string;
  strategy?: StrategyName;
  onOpen?: OpenAction;
  threshold?: number;
  window?: number;
  cooldown?: number;
  maxCooldown?: number;
}

export async function use(verb: Exclude<ScriptRequest["verb"], "list">, options: BreakerOptions): Promise<void> {
  const { message, source, details, strategy, onOpen, threshold, window, cooldown, maxCooldown } = options;
  const chosen = withoutUnset({
    strategy,
    onOpen,
    threshold,
    windowMs: window,
    cooldownMs: cooldown,
    maxCooldownMs: maxCooldown,
  });
  const answer = await ask({ verb, context: contextOf(options), message, source, details, chosen });
  if ("allowed" in answer && !answer.allowed) process.exitCode = EXIT.refused;
  if (options.json || "breakers" in answer) return printJson(answer);
  if (!("action" in answer)) return print(breakerLine(answer));
  const delay = answer.retry_after_s === null ? "" : `, retry after ${formatDuration(answer.retry_after_s * 1000)}`;
  const file = answer.escalation_file ? `; see ${safe(answer.escalation_file)}` : "";
  print(`${answer.action}: ${breakerLine(answer)} (${answer.failure_class}${delay})${file}`);
}

export async function reset(options: BreakerOptions & { lane?: boolean }): Promise<void> {
  const context = contextOf(options);
  const { records, changed } = await inProject(async (rt, { name, root }) =>
    resetNamed(rt, name, { context, of: options.lane ? "lane" : undefined }, await configFor(root).catch(() => null)),
  );
  if (options.json) return printJson({ ...records[0], reset: changed ? records.map((each) => each.context) : [] });
  const lines = records.map(breakerLine).join("\n");
  print(
    changed ? lines : `${lines && `${lines}. `}There was nothing to reset; \`belay breaker list\` shows the names.`,
  );
}

export async function list({ json, context }: Partial<BreakerOptions>): Promise<void> {
  const answer = await ask({ verb: "list" });
  const breakers = ("breakers" in answer ? answer.breakers : []).filter(
    (each) => context === undefined || each.context === context || each.lane === context,
  );
  if (json) printJson({ breakers });
  else print(breakers.length > 0 ? breakerTable(breakers) : "No breaker has recorded an error yet.");
}

function contextOf({ context }: BreakerOptions): string {
  if (context !== "") return context;
  throw new BelayError("bad_usage", "--context is empty. Is a variable unset?");
}

async function ask(request: ScriptRequest): Promise<ScriptAnswer> {
  const job = await enclosingJob();
  if (job)
    return (await (
      await import("../../supervisor/service/client.ts")
    ).askSupervisor(job, BREAKER_PATH, request)) as ScriptAnswer;
  return inProject((rt, { name, root }) =>
    serveScript(rt, { project: name, root, defaults: () => configFor(root) }, request),
  );
}
