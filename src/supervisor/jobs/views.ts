import { rmSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { renderBrief } from "../../core/brief.ts";
import { explainSystemError, messageOf } from "../../core/errors.ts";
import type { BlockedEntry } from "../../core/handoff/document.ts";
import type { Job, JobKey } from "../../core/job.ts";
import { makeIgnoredFolder, makePrivateFolder, PRIVATE_FILE, replaceFile, restrictToOwner } from "../../host/files.ts";
import { requireJob } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { type JobRecord, recordOf, viewFile } from "./record.ts";
import type { Watcher } from "./watcher.ts";

/**
 * Rewrites the job's files, such as HANDOFF.md. They only copy the store, so a failure to write them does not fail the
 * job.
 */
export async function publishViews(rt: Runtime, key: JobKey, watcher: Pick<Watcher, "trouble">): Promise<JobRecord> {
  const { job, record } = await rt.store.read(async (tx) => {
    const found = await requireJob(tx, key);
    return { job: found, record: await recordOf(rt, tx, found) };
  });
  const jobsDir = jobsDirOn(rt.host, job);
  try {
    if (jobsDir) writeViews({ ...job, policy: { ...job.policy, jobsDir } }, record);
  } catch (error) {
    watcher.trouble(`${messageOf(explainSystemError(error))} The job itself is safe: see \`belay status ${job.id}\`.`);
  }
  return record;
}

/** Null on a host that neither runs the job nor submitted it. */
function jobsDirOn(host: string, job: Job): string | null {
  if (job.host === host) return job.policy.jobsDir;
  return job.origin?.host === host ? job.origin.jobsDir : null;
}

function writeViews(job: Job, record: JobRecord): void {
  const write = (file: string, content: string): void => replaceFile(file, content, PRIVATE_FILE);
  makeIgnoredFolder(job.policy.jobsDir);
  const folder = join(job.policy.jobsDir, job.id);
  makePrivateFolder(folder);
  restrictToOwner(folder);
  write(viewFile(job, "brief.md"), renderBrief(job));
  if (job.answer !== null) write(viewFile(job, "result.md"), `${job.answer}\n`);
  if (record.handoff) write(viewFile(job, "HANDOFF.md"), handoffPage(job, record.handoff.blocked));
  else rmSync(viewFile(job, "HANDOFF.md"), { force: true });
  write(join(job.policy.jobsDir, `${job.id}.json`), `${JSON.stringify(record, null, 2)}\n`);
}

function handoffPage({ id }: Job, blocked: readonly BlockedEntry[]): string {
  // Every string is quoted on one line, so no text of the agent's can close the fence or reach a terminal raw.
  const yaml = stringify(
    { blocked },
    { defaultStringType: "QUOTE_DOUBLE", defaultKeyType: "PLAIN", doubleQuotedAsJSON: true, lineWidth: 0 },
  );
  return `# Job ${id} needs a decision

\`\`\`yaml
${yaml}\`\`\`

Choose an option with \`belay resume ${id} --option A\`, or answer in your own words with
\`belay resume ${id} --message "…"\`. \`belay logs ${id}\` shows every step.
`;
}
