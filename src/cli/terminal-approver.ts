import type { Decision } from "../core/approval.ts";
import type { ApprovalRecord } from "../core/approval-record.ts";
import { askLine } from "./ask.ts";
import { requestLines } from "./view/approvals.ts";
import { err } from "./view/terminal.ts";

/** Null if the question is withdrawn, or the input ends. Only a clear answer counts: a stray Enter asks again. */
export async function askForDecision(request: ApprovalRecord, signal?: AbortSignal): Promise<Decision | null> {
  if (signal?.aborted) return null;
  process.stderr.write(`\n${requestLines(request, err).join("\n")}\n`);
  const yes = request.grade === "R2" ? [request.id] : ["y", "yes", request.id];
  for (;;) {
    const answer = await askLine(`Type ${yes[0]} to approve, or n and any words for the agent to deny: `, signal);
    if (answer === null) return null;
    if (yes.includes(answer.toLowerCase())) return { approve: true, comment: null };
    const denial = /^no?\b[\s,.:]*(.*)$/i.exec(answer);
    if (denial) return { approve: false, comment: denial[1] || null };
  }
}
