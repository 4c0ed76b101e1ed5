import type { Config } from "../../config/load.ts";
import { renderBrief } from "../../core/brief.ts";
import type { Amounts } from "../../core/budget.ts";
import { BelayError } from "../../core/errors.ts";
import type { ReplyUsage } from "../../core/events.ts";
import { describeAction, letteredOptions, proposalOf } from "../../core/handoff/handoff.ts";
import type { Job } from "../../core/job.ts";
import { withoutUnset } from "../../core/json.ts";
import { budgetedTokens, charge, knownCostUsd, NO_SPEND } from "../../core/spend.ts";
import { findHead } from "../../store/audit.ts";
import { listReplies } from "../../store/replies.ts";
import { searchJobs } from "../../store/search.ts";
import { configOf } from "../../supervisor/config.ts";
import { treeOf } from "../../supervisor/find-job.ts";
import { cancelJob } from "../../supervisor/jobs/cancel.ts";
import { type JobRecord, readRecord, recordOf, recordsOf } from "../../supervisor/jobs/record.ts";
import { SILENT } from "../../supervisor/jobs/watcher.ts";
import { type JobService, openJobService } from "../../supervisor/service/job-service.ts";
import { resumeJob } from "../../supervisor/worker/resume.ts";
import * as records from "../records.ts";
import { type Call, type Route, route } from "../route.ts";
import { keyOf, oneProject, projectOf } from "../scope.ts";
import { rootOf } from "../settings.ts";
import * as shapes from "../shapes.ts";

const MAX_POINTS = 200;

export const JOB_ROUTES: readonly Route[] = [
  route({
    method: "get",
    path: "/api/jobs",
    summary: "List and search jobs",
    right: "viewer",
    query: shapes.jobQuery,
    gives: shapes.jobPage,
    handle: ({ rt, projects, query: { q, cursor, role, since, ...filters } }) =>
      rt.store.read(async (tx) => {
        const sinceMs = since === undefined ? undefined : Date.parse(since);
        const search = { ...filters, role: role?.toLowerCase(), text: q, before: cursor, sinceMs };
        const { items, next } = await searchJobs(
          tx,
          projects.map(({ name }) => name),
          search,
        );
        return {
          jobs: (await recordsOf(rt, tx, items)).map(records.listed),
          next,
        };
      }),
  }),
  // There is no way to name a program or a check, or to change a limit: a submitter gets a lane as it is configured.
  route({
    method: "post",
    path: "/api/jobs",
    summary: "Queue a job on a lane",
    right: "submitter",
    body: shapes.jobRequest,
    gives: shapes.submitted,
    async handle(call) {
      const { lane, after, ...request } = call.body;
      const service = jobServiceOf(call, { project: oneProject(call).name });
      const { record, isNew } = await service.submit({
        ...request,
        after: after ? [after] : [],
        target: { lane },
        limits: {},
      });
      return { ...record, is_new: isNew };
    },
  }),
  route({
    method: "get",
    path: "/api/jobs/{id}",
    summary: "A job, with its brief, handoff and spend",
    right: "viewer",
    gives: shapes.jobDetail,
    async handle(call) {
      const { rt } = call;
      const key = await keyOf(call);
      return rt.store.read(async (tx) => {
        const tree = await treeOf(tx, key);
        const job = tree[0] as Job;
        const replies = await Promise.all(tree.map((each) => listReplies(tx, each)));
        return {
          job: await recordOf(rt, tx, job),
          brief: renderBrief(job),
          handoff: handoffItems(job),
          spend: runningTotals(replies.flat().sort((a, b) => a.atMs - b.atMs)),
          entry_count: (await findHead(tx, key.project, key.id))?.seq ?? 0,
        };
      });
    },
  }),
  route({
    method: "get",
    path: "/api/jobs/{id}/entries",
    summary: "A job's calls, verdicts and other entries",
    right: "viewer",
    query: shapes.entryQuery,
    gives: shapes.entryPage,
    async handle(call) {
      const key = await keyOf(call);
      return { entries: (await jobServiceOf(call, key).log({ name: key.id, seq: call.query.after })).entries };
    },
  }),
  route({
    method: "post",
    path: "/api/jobs/{id}/cancel",
    summary: "Cancel a job and its children",
    right: "submitter",
    gives: records.job,
    handle: async (call) => cancelJob(call.rt, await keyOf(call), call),
  }),
  // Like the words that go with a resume, a message speaks for a person, and lifts earlier denials.
  route({
    method: "post",
    path: "/api/jobs/{id}/tell",
    summary: "Send a job a message, or give a done job a follow-up",
    right: "approver",
    body: shapes.message,
    gives: records.job,
    async handle(call) {
      const { text, seen_messages: seen, ...amounts } = call.body;
      const key = await keyOf(call);
      const before = await readRecord(call.rt, key);
      const newer = before.messages.slice(seen ?? Number.MAX_SAFE_INTEGER);
      if (newer.some((each) => each.from === call.rt.actor && each.text === text.trim())) return before;
      const told = jobServiceOf(call, key).tell({ name: key.id, text, extra: extraOf(amounts) });
      return (await told.catch((error) => Promise.reject(withoutFlags(error)))).record;
    },
  }),
  route({
    method: "post",
    path: "/api/jobs/{id}/resume",
    summary: "Take an option of a handoff, or queue a job again",
    right: "approver",
    body: shapes.resumption,
    gives: records.job,
    async handle(call) {
      const { option, message, seen, confirm, keep, ...amounts } = call.body;
      const choice = {
        option,
        message,
        extra: extraOf(amounts),
        maxGrade: call.person.maxGrade,
        confirm,
        keep,
        queue: true,
        seenAtMs: seen === undefined ? undefined : Date.parse(seen),
      };
      const controls = { watcher: { ...SILENT, trouble: call.trouble }, signal: new AbortController().signal };
      const job = await resumeJob(call.rt, await keyOf(call), choice, controls).catch((error) => {
        throw withoutFlags(error);
      });
      // A terminal would have been asked for the decision. Here, nothing was done.
      if (job.state === "waiting" && message === undefined) throw stillWaiting(job);
      return job;
    },
  }),
];

function jobServiceOf(call: Call<unknown, unknown>, key: { project: string }): JobService {
  const { rt, trouble } = call;
  const config = async (): Promise<Config> => configOf(rootOf(projectOf(call, key)), rt.env);
  return openJobService(rt, { project: key.project, config, trouble });
}

function extraOf({ tokens, time_s, cost_usd }: Partial<Record<"tokens" | "time_s" | "cost_usd", number>>): Amounts {
  return withoutUnset({ tokens, cost: cost_usd, time: time_s && time_s * 1000 });
}

export function handoffItems({ status }: Job): shapes.HandoffItem[] {
  if (status.state !== "blocked") return [];
  const lettered = letteredOptions(status.handoff);
  return status.handoff.items.map(({ problem, lines = [], attempts, whyHumanNeeded, recommended }, item) => ({
    problem,
    lines: [...lines],
    attempts: [...attempts],
    why_human_needed: whyHumanNeeded,
    options: (lettered[item] ?? []).map(({ letter, action, risk, rationale }, index) => ({
      letter,
      action: action.type,
      label: describeAction(action),
      proposal: proposalOf(action),
      risk,
      rationale,
      recommended: index === (recommended?.index ?? 0),
    })),
  }));
}

function runningTotals(replies: readonly { reply: ReplyUsage; atMs: number }[]): shapes.JobDetail["spend"] {
  const every = Math.ceil(replies.length / MAX_POINTS);
  let spend = NO_SPEND;
  return replies.flatMap(({ reply, atMs }, index) => {
    spend = charge(spend, null, reply);
    if ((replies.length - 1 - index) % every !== 0) return [];
    return { at: new Date(atMs).toISOString(), tokens: budgetedTokens(spend.tokens), cost_usd: knownCostUsd(spend) };
  });
}

function stillWaiting({ id, approvals }: JobRecord): BelayError {
  const pending = approvals.filter(({ state }) => state === "pending").map((each) => `request ${each.id}`);
  const what = pending.join(" and ") || "its request";
  return new BelayError("refused", `Job ${id} waits for approval. Decide ${what} first, or resume it with a message.`);
}

/** `resumeJob` names flags of the command line in its refusals. The API and the dashboard have no flags. */
function withoutFlags(error: unknown): unknown {
  if (!(error instanceof BelayError)) return error;
  const message = error.message
    .replace(/Give it more with (--.*)\.$/, (_, flags: string) => {
      return `Resume it with more ${flags.replace("--cost", "dollars").replaceAll("--", "")}.`;
    })
    .replace("without --option", "without an option");
  return new BelayError(error.code, message, { cause: error });
}
