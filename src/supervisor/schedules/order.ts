import { resolve } from "node:path";
import type { Project } from "../../config/project.ts";
import type { Schedule } from "../../config/schedules.ts";
import { BelayError } from "../../core/errors.ts";
import { withoutUnset } from "../../core/json.ts";
import { readIfPresent } from "../../host/files.ts";
import { scheduleStates } from "../../store/schedules.ts";
import { resolveJob } from "../jobs/find.ts";
import type { Order } from "../queue/order.ts";
import type { Runtime } from "../runtime.ts";

/** What `belay submit` would have been asked. `{date}` stands for today in the schedule's zone. */
export async function scheduledOrder(
  rt: Runtime,
  { name: project, root }: Project,
  { name, settings }: Schedule,
): Promise<Order> {
  const given = withoutUnset(settings);
  const { command, prompt_file: file, tokens, time, cost, after } = given;
  // The Swedish form of a date is the ISO one.
  const today = new Date(rt.clock.nowMs()).toLocaleDateString("sv", { timeZone: given.timezone ?? rt.timeZone() });
  const dated = <Text extends string | undefined>(text: Text): Text => text?.replaceAll("{date}", today) as Text;
  const prompt = file === undefined ? (given.prompt ?? command?.join(" ")) : readIfPresent(resolve(root, file))?.trim();
  if (!prompt) throw new BelayError("bad_config", `Its \`prompt_file\`, ${file}, is missing or empty.`);
  const followed = after && ((await rt.store.read((tx) => scheduleStates(tx, project))).get(after)?.lastJob ?? after);
  return {
    target: command ? { program: command.map(dated), cwd: root } : { lane: given.agent ?? "claude" },
    prompt: dated(prompt),
    title: dated(given.title ?? name),
    key: dated(given.key),
    after: followed && (await resolveJob(rt, project, followed)).id,
    limits: withoutUnset({ tokens, time, cost }),
    idleMs: given.idle,
    role: given.role,
    model: given.model,
    sandbox: given.sandbox,
    onAsk: given.on_ask,
    checks: given.check?.map(dated),
    needs: given.needs,
    noFallback: given.no_fallback,
    worktree: given.worktree,
    session: given.agent_session?.slice("tmux:".length),
    evidence: { artifacts: given.artifact?.map(dated), verify: dated(given.verify), expect: dated(given.expect) },
  };
}
