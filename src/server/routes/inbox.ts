import type { Approval } from "../../core/approval.ts";
import { approvalRecord } from "../../core/approval-record.ts";
import type { Grade } from "../../core/risk/impacts.ts";
import { pendingApprovals } from "../../store/approvals.ts";
import { findEffects } from "../../store/effects.ts";
import { entriesUpTo, searchJobs } from "../../store/search.ts";
import type { Tx } from "../../store/tables.ts";
import { decide } from "../../supervisor/approvals/decide.ts";
import { resolveApproval } from "../../supervisor/approvals/list.ts";
import type { Person } from "../../supervisor/approvals/sign-in.ts";
import { viewBreakers } from "../../supervisor/breakers/breakers.ts";
import { viewLaneBreakers } from "../../supervisor/breakers/lanes.ts";
import { listEffects } from "../../supervisor/effects/list.ts";
import { resolveEffect } from "../../supervisor/effects/resolve.ts";
import { requireJob } from "../../supervisor/find-job.ts";
import { recordOf } from "../../supervisor/jobs/record.ts";
import { publishViews } from "../../supervisor/jobs/views.ts";
import type { Runtime } from "../../supervisor/runtime.ts";
import * as records from "../records.ts";
import { HttpError, orNotFound, type Route, route } from "../route.ts";
import { settingsOf } from "../settings.ts";
import * as shapes from "../shapes.ts";
import { handoffItems } from "./jobs.ts";

const MAX_ITEMS = 50;
const STEPS = 8;

export const INBOX_ROUTES: readonly Route[] = [
  route({
    method: "get",
    path: "/api/inbox",
    summary: "All that waits for a person",
    right: "viewer",
    gives: shapes.inbox,
    async handle({ rt, project: { name, root } }) {
      const effects = await listEffects(rt, name, MAX_ITEMS + 1, "unknown");
      const lanes = (await viewLaneBreakers(rt, name, "tripped")).filter(({ escalated }) => escalated);
      const breakers = [...lanes, ...(await viewBreakers(rt, name, "escalated"))];
      const { problem } = settingsOf(root);
      return rt.store.read(async (tx) => {
        const pending = await pendingApprovals(tx, name);
        const blocked = await searchJobs(tx, name, { state: "blocked", limit: MAX_ITEMS });
        const inbox: shapes.Inbox = {
          requests: [],
          handoffs: [],
          effects: effects.slice(0, MAX_ITEMS),
          breakers: breakers.slice(0, MAX_ITEMS),
          more: blocked.next !== null || [pending, effects, breakers].some(({ length }) => length > MAX_ITEMS),
          config_problem: problem,
        };
        for (const each of pending.slice(0, MAX_ITEMS)) inbox.requests.push(await requestOf(rt, tx, each));
        for (const job of blocked.items.reverse())
          inbox.handoffs.push({ job: records.listed(await recordOf(rt, tx, job)), items: handoffItems(job) });
        return inbox;
      });
    },
  }),
  route({
    method: "get",
    path: "/api/approvals/{id}",
    summary: "A request for approval, decided or not",
    right: "viewer",
    gives: shapes.request,
    async handle({ rt, project, id }) {
      const approval = await orNotFound(resolveApproval(rt, project.name, id));
      return rt.store.read((tx) => requestOf(rt, tx, approval));
    },
  }),
  route({
    method: "post",
    path: "/api/approvals/{id}/decision",
    summary: "Approve or deny a request",
    right: "approver",
    body: shapes.decision,
    gives: shapes.request,
    async handle(call) {
      const { rt, project, id, person, body } = call;
      const approval = await orNotFound(resolveApproval(rt, project.name, id));
      requireGrade(person, approval.grade);
      const decided = await decide(rt, approval, person, { approve: body.approve, comment: body.comment || null });
      if (!decided.effect) await publishViews(rt, { project: project.name, id: decided.job }, call);
      return rt.store.read((tx) => requestOf(rt, tx, decided));
    },
  }),
  route({
    method: "post",
    path: "/api/effects/resolution",
    summary: "Say whether an effect of unknown outcome happened",
    right: "approver",
    body: shapes.resolution,
    gives: records.effect,
    async handle({ rt, project, person, body }) {
      const [effect] = await rt.store.read((tx) => findEffects(tx, project.name, [body.id]));
      // To say that it did not happen is to let it run again.
      if (effect) requireGrade(person, effect.grade);
      return orNotFound(resolveEffect(rt, project.name, body.id, body));
    },
  }),
];

function requireGrade({ name, maxGrade }: Person, grade: Grade): void {
  if (grade > maxGrade)
    throw new HttpError(
      403,
      "forbidden",
      `${name} may decide up to ${maxGrade}, and this is ${grade}. \`belay approvers list\` shows who may.`,
    );
}

async function requestOf(rt: Runtime, tx: Tx, approval: Approval): Promise<shapes.Request> {
  const shown = approvalRecord(approval, rt.clock.nowMs());
  if (approval.effect) return { approval: shown, job: null, steps: [] };
  const key = { project: approval.project, id: approval.job };
  const entries = await entriesUpTo(tx, key, shown.requested_at, STEPS * 5);
  const steps = entries.filter(
    ({ event }) => ["call", "warning", "check.ended"].includes(event.type) || (event.type === "result" && !event.ok),
  );
  // The last call is the one that asks.
  const last = steps.at(-1)?.event;
  if (last?.type === "call" && last.verdict === "ask") steps.pop();
  return {
    approval: shown,
    job: records.listed(await recordOf(rt, tx, await requireJob(tx, key))),
    steps: steps.slice(-STEPS),
  };
}
