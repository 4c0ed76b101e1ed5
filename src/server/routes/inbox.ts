import type { Approval } from "../../core/approval.ts";
import { approvalRecord } from "../../core/approval-record.ts";
import { INBOX_KEYS } from "../../core/inbox-keys.ts";
import { isReadyToLand } from "../../core/landing.ts";
import type { Grade } from "../../core/risk/impacts.ts";
import { keysInState, projectsInTrouble, projectsWithWorktrees } from "../../store/activity.ts";
import { pendingApprovals } from "../../store/approvals.ts";
import { listApprovers } from "../../store/approvers.ts";
import { findEffects } from "../../store/effects.ts";
import { jobsWithWorktree } from "../../store/jobs.ts";
import { entriesUpTo } from "../../store/search.ts";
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
import { onlyOneAmong } from "../../supervisor/projects.ts";
import type { Runtime } from "../../supervisor/runtime.ts";
import * as records from "../records.ts";
import { type Call, HttpError, orNotFound, type Route, route } from "../route.ts";
import { oneProject } from "../scope.ts";
import { settingsOf } from "../settings.ts";
import * as shapes from "../shapes.ts";
import { handoffItems } from "./jobs.ts";

const MAX_ITEMS = 50;
const MAX_COUNTED = 10_000;
const STEPS = 8;

export const INBOX_ROUTES: readonly Route[] = [
  route({
    method: "get",
    path: "/api/inbox",
    summary: "All that waits for a person",
    right: "viewer",
    gives: shapes.inbox,
    handle: readInbox,
  }),
  route({
    method: "get",
    path: "/api/approvals/{id}",
    summary: "A request for approval, decided or not",
    right: "viewer",
    gives: shapes.request,
    async handle(call) {
      const approval = await approvalIn(call);
      return call.rt.store.read((tx) => requestOf(call.rt, tx, approval));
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
      const { rt, person, body } = call;
      const approval = await approvalIn(call);
      requireGrade(person, approval.grade);
      const allow = body.always && {
        pattern: body.always.pattern,
        forMs: null,
        everyProject: body.always.every_project,
      };
      const decided = await decide(rt, approval, person, {
        approve: body.approve,
        comment: body.comment || null,
        allow,
      });
      if (!decided.effect) await publishViews(rt, { project: approval.project, id: decided.job }, call);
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
    async handle(call) {
      const { rt, person, body } = call;
      const project = oneProject(call);
      const [effect] = await rt.store.read((tx) => findEffects(tx, project.name, [body.id]));
      // To say that it did not happen is to let it run again.
      if (effect) requireGrade(person, effect.grade);
      const seenAtMs = body.seen === undefined ? undefined : Date.parse(body.seen);
      return orNotFound(resolveEffect(rt, project.name, body.id, { ...body, seenAtMs }));
    },
  }),
];

async function readInbox({ rt, projects }: Call): Promise<shapes.Inbox> {
  const names = projects.map(({ name }) => name);
  const effects: shapes.Inbox["effects"] = [];
  const breakers: shapes.Inbox["breakers"] = [];
  for (const project of await rt.store.read((tx) => projectsInTrouble(tx, names, rt.clock.nowMs()))) {
    const unknown = await listEffects(rt, project, MAX_COUNTED, "unknown");
    const lanes = (await viewLaneBreakers(rt, project, "tripped")).filter(({ escalated }) => escalated);
    effects.push(...unknown.map((each) => ({ ...each, project })));
    breakers.push(
      ...[...lanes, ...(await viewBreakers(rt, project, "escalated"))].map((each) => ({ ...each, project })),
    );
  }
  effects.sort((a, b) => a.updated_at.localeCompare(b.updated_at));
  const problems = new Set(projects.flatMap((project) => settingsOf(project, rt.env).problem ?? []));

  return rt.store.read(async (tx) => {
    const pending = await pendingApprovals(tx, ...names);
    const blocked = await keysInState(tx, names, "blocked");
    const inbox: shapes.Inbox = {
      requests: [],
      handoffs: [],
      effects: effects.slice(0, MAX_ITEMS),
      breakers: breakers.slice(0, MAX_ITEMS),
      more: [pending, blocked, effects, breakers].some(({ length }) => length > MAX_ITEMS),
      waiting: [
        ...pending.map(({ project, id }) => INBOX_KEYS.request(project, id)),
        ...blocked.map(({ project, id, updatedAtMs }) =>
          INBOX_KEYS.handoff(project, id, new Date(updatedAtMs).toISOString()),
        ),
        ...effects.map(({ project, id, updated_at }) => INBOX_KEYS.effect(project, id, updated_at)),
        ...breakers.map(({ project, kind, context }) => INBOX_KEYS.breaker(project, kind, context)),
      ],
      ready: 0,
      projects: projects.map(({ name, isHere }) => ({ name, is_here: isHere })),
      config_problem: [...problems].join("\n") || null,
    };
    for (const each of pending.slice(0, MAX_ITEMS)) inbox.requests.push(await requestOf(rt, tx, each));
    for (const key of blocked.slice(0, MAX_ITEMS)) {
      const job = await requireJob(tx, key);
      inbox.handoffs.push({ job: records.listed(await recordOf(rt, tx, job)), items: handoffItems(job) });
    }
    for (const project of await projectsWithWorktrees(tx, names))
      inbox.ready += (await jobsWithWorktree(tx, project)).filter(
        (job) => isReadyToLand(job) && job.host === rt.host,
      ).length;
    return inbox;
  });
}

function approvalIn({ rt, projects, id }: Call<unknown, unknown>): Promise<Approval> {
  return orNotFound(onlyOneAmong(projects, `request \`${id}\``, (project) => resolveApproval(rt, project, id)));
}

function requireGrade({ name, maxGrade }: Person, grade: Grade): void {
  if (grade > maxGrade)
    throw new HttpError(
      403,
      "forbidden",
      `${name} may decide up to ${maxGrade}, and this is ${grade}. \`belay approvers list\` shows who may.`,
    );
}

async function requestOf(rt: Runtime, tx: Tx, approval: Approval): Promise<shapes.Request> {
  const { project, status } = approval;
  const shown = approvalRecord(approval, rt.clock.nowMs(), status.state === "granted" ? await listApprovers(tx) : []);
  if (approval.effect) return { project, approval: shown, job: null, steps: [] };
  const key = { project, id: approval.job };
  const entries = await entriesUpTo(tx, key, shown.requested_at, STEPS * 5);
  const steps = entries.filter(
    ({ event }) => ["call", "warning", "check.ended"].includes(event.type) || (event.type === "result" && !event.ok),
  );
  // The last call is the one that asks.
  const last = steps.at(-1)?.event;
  if (last?.type === "call" && last.verdict === "ask") steps.pop();
  return {
    project,
    approval: shown,
    job: records.listed(await recordOf(rt, tx, await requireJob(tx, key))),
    steps: steps.slice(-STEPS),
  };
}
