import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import type { Fact } from "../../core/audit/entries.ts";
import { type Job, type JobKey, type JobLinks, NO_LINKS } from "../../core/job.ts";
import { NO_ROUTING } from "../../core/lanes/routing.ts";
import type { Policy } from "../../core/policy.ts";
import { oneLine } from "../../core/text.ts";
import { insertJob } from "../../store/jobs.ts";
import type { Tx } from "../../store/tables.ts";
import { writeAudit } from "../audit/write.ts";
import type { Runtime } from "../runtime.ts";

export interface Submission extends Partial<JobLinks> {
  project: string;
  workspace: string;
  prompt: string;
  title?: string | undefined;
  /** See `titleFamily`. A task that a person started by hand has none. */
  family?: string;
  policy: Policy;
}

export async function submitJob(rt: Runtime, tx: Tx, key: JobKey, submission: Submission): Promise<Job> {
  const { title, prompt, policy } = submission;
  const nowMs = rt.clock.nowMs();
  const job: Job = {
    ...NO_LINKS,
    ...submission,
    ...key,
    host: rt.host,
    status: { state: "queued", why: { cause: "start", message: null } },
    title: oneLine(rt.secrets.redact(title ?? prompt), 80),
    family: submission.family ?? "",
    routing: NO_ROUTING,
    answer: null,
    changes: null,
    createdAtMs: nowMs,
    updatedAtMs: nowMs,
  };
  // The project's audit chain lists every job's chain, so that deleting a whole chain is noticed.
  await tx.lock(key.project, PROJECT_CHAIN);
  const { lane, budget } = policy;
  const submitted: Fact = {
    type: "job.submitted",
    by: rt.actor,
    lane: lane.name,
    role: policy.role.name,
    prompt,
    limits: budget.limits,
    parent: job.ancestors[0],
    after: job.after[0]?.id,
    session: job.session?.name,
  };
  const [opened] = await Promise.all([
    writeAudit(rt, tx, { ...key, id: PROJECT_CHAIN }, [{ type: "chain.opened", job: key.id }]),
    writeAudit(rt, tx, key, [submitted]),
  ]);
  await insertJob(tx, job, opened.at(-1)?.seq ?? 0);
  return job;
}
