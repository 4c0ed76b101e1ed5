import { BelayError } from "../core/errors.ts";
import { withoutUnset } from "../core/json.ts";
import type { JobRequest } from "../supervisor/jobs/request.ts";
import { waitFor } from "../supervisor/service/follow.ts";
import { LOG_PAGE } from "../supervisor/service/job-service.ts";
import type { Backend } from "./backend.ts";
import { positive } from "./numbers.ts";
import type { Belay, Job, JobOptions, SubmitOptions } from "./types.ts";

export function requestOfJob(options: JobOptions, target: JobRequest["target"]): JobRequest {
  const { prompt, title, role, key } = options;
  if (typeof prompt !== "string" || prompt.trim() === "")
    throw new BelayError("bad_usage", "A job needs a `prompt`: the task, in words.");
  const limits = {
    tokens: positive("tokens", options.tokens),
    time: positive("timeMs", options.timeMs),
    cost: positive("costUsd", options.costUsd),
  };
  return { target, prompt, title, role, key, limits: withoutUnset(limits) };
}

export function submittedRequest(options: SubmitOptions): JobRequest {
  const { lane = null, after, worktree, checks, needs, artifacts, verify, expect } = options;
  return {
    ...requestOfJob(options, { lane }),
    after: [after ?? []].flat(),
    base: options.base,
    worktree,
    checks,
    allowCheckChanges: options.allowCheckChanges,
    protect: options.protect,
    review: options.review,
    needs,
    evidence: { artifacts, verify, expect },
  };
}

export async function followJob(
  { service, host }: Backend,
  name: string,
  { signal, onEvent }: NonNullable<Parameters<Belay["wait"]>[1]>,
): Promise<Job> {
  const { id } = await service.peek(name);
  let seq = 0;
  async function catchUp(): Promise<true> {
    for (let more = onEvent !== undefined; more; ) {
      const { entries } = await service.log({ name: id, seq });
      for (const entry of entries) onEvent?.({ ...entry.event, at: entry.at });
      seq = entries.at(-1)?.seq ?? seq;
      more = entries.length === LOG_PAGE;
    }
    return true;
  }
  const job = await waitFor(service, host.clock, id, catchUp, signal);
  await catchUp();
  return job;
}
