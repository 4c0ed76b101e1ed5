import { approvalRecord } from "../../core/approval-record.ts";
import { formatDuration } from "../../core/text.ts";
import { decide } from "../../supervisor/approvals/decide.ts";
import { listPending, listWaivers, resolveApproval, type WaiverRecord } from "../../supervisor/approvals/list.ts";
import { publishViews } from "../../supervisor/jobs/views.ts";
import { inProject } from "../context.ts";
import { type CredentialOption, readCredential } from "../credential.ts";
import type { JsonOption } from "../options.ts";
import { requestLines } from "../view/approvals.ts";
import { err, out, print, printJson, safe, say } from "../view/terminal.ts";

export function approvals({ json }: JsonOption): Promise<void> {
  return inProject(async (rt, { name }) => {
    const [pending, rules] = [await listPending(rt, name), await listWaivers(rt, name)];
    if (json) return printJson({ approvals: pending, rules });
    for (const request of pending) print(`${requestLines(request, out).join("\n")}\n`);
    print(
      pending.length > 0
        ? "Decide with `belay approve ID` or `belay deny ID --comment TEXT`."
        : "Nothing waits for approval.",
    );
    for (const rule of rules) print(waiverLine(rule));
  });
}

function waiverLine({ rule, added_by, expires_at }: WaiverRecord): string {
  const pattern = "command" in rule ? rule.command : "path" in rule ? rule.path : rule.tool;
  return safe(`${added_by} allows \`${pattern}\` for another ${formatDuration(Date.parse(expires_at) - Date.now())}.`);
}

interface DecideOptions extends JsonOption, CredentialOption {
  comment?: string;
  allow?: string;
  for?: number;
}

export function decideOn(name: string, approve: boolean, options: DecideOptions): Promise<void> {
  return inProject(async (rt, project) => {
    const request = await resolveApproval(rt, project.name, name);
    if (!options.json)
      process.stderr.write(`${requestLines(approvalRecord(request, rt.clock.nowMs()), err).join("\n")}\n`);
    const allow = options.allow === undefined ? undefined : { pattern: options.allow, forMs: options.for ?? 0 };
    const decided = await decide(
      rt,
      request,
      { credential: await readCredential(options) },
      { approve, comment: options.comment ?? null, allow },
    );
    const job = decided.effect
      ? null
      : await publishViews(rt, { project: project.name, id: decided.job }, { trouble: say });
    if (options.json) return printJson(approvalRecord(decided, rt.clock.nowMs()));
    if (decided.waiver)
      print(safe(`\`${options.allow}\` is allowed in this project for ${formatDuration(options.for ?? 0)}.`));
    const next =
      job?.next_command === "belay worker" ? ` Its job is queued: run \`belay resume ${job.id}\`, or a worker.` : "";
    print(`Request ${decided.id} is ${approve ? "approved" : "denied"}.${next}`);
  });
}
