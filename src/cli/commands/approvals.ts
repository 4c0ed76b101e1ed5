import type { Decision } from "../../core/approval.ts";
import { approvalRecord } from "../../core/approval-record.ts";
import { BelayError } from "../../core/errors.ts";
import { formatDuration } from "../../core/text.ts";
import { decide } from "../../supervisor/approvals/decide.ts";
import { listPending, resolveApproval } from "../../supervisor/approvals/list.ts";
import { listWaivers } from "../../supervisor/approvals/rules.ts";
import { publishViews } from "../../supervisor/jobs/views.ts";
import { inProject } from "../context.ts";
import { type CredentialOption, readCredential } from "../credential.ts";
import type { JsonOption } from "../options.ts";
import { requestLines, waiverLine } from "../view/approvals.ts";
import { err, out, print, printJson, safe, say } from "../view/terminal.ts";

const HOUR_MS = 3_600_000;

export function approvals({ json }: JsonOption): Promise<void> {
  return inProject(async (rt, { name }) => {
    const [pending, rules] = [await listPending(rt, name), await listWaivers(rt, [name])];
    if (json) return printJson({ approvals: pending, rules });
    for (const request of pending) print(`${requestLines(request, out).join("\n")}\n`);
    print(
      pending.length > 0
        ? "Decide with `belay approve ID` or `belay deny ID --comment TEXT`."
        : "Nothing waits for approval.",
    );
    for (const rule of rules) print(waiverLine(rule, rt.clock.nowMs()));
  });
}

interface DecideOptions extends JsonOption, CredentialOption {
  comment?: string;
  allow?: string;
  for?: number;
  always?: boolean;
  user?: boolean;
}

function allowanceOf({ allow: pattern, for: forMs = HOUR_MS, always, user }: DecideOptions): Decision["allow"] {
  if (pattern !== undefined) return { pattern, forMs: always ? null : forMs, everyProject: user };
  if (always || user) throw new BelayError("bad_usage", "Say what the rule is to allow, with --allow PATTERN.");
  return undefined;
}

export function decideOn(name: string, approve: boolean, options: DecideOptions): Promise<void> {
  const allow = allowanceOf(options);
  return inProject(async (rt, project) => {
    const request = await resolveApproval(rt, project.name, name);
    if (!options.json)
      process.stderr.write(`${requestLines(approvalRecord(request, rt.clock.nowMs()), err).join("\n")}\n`);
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
    if (decided.waiver && allow) {
      const where = allow.everyProject ? "every project" : "this project";
      const until =
        allow.forMs === null ? `until \`belay rules remove ${decided.id}\`` : `for ${formatDuration(allow.forMs)}`;
      print(safe(`\`${allow.pattern}\` is allowed in ${where} ${until}.`));
    }
    const next =
      job?.next_command === "belay worker" ? ` Its job is queued: run \`belay resume ${job.id}\`, or a worker.` : "";
    print(`Request ${decided.id} is ${approve ? "approved" : "denied"}.${next}`);
  });
}
