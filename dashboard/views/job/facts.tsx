import { cautionOn } from "../../../src/core/caution.ts";
import { describeOriginals } from "../../../src/core/originals/findings.ts";
import { describeHeld, describeLacks } from "../../../src/core/sandbox/wording.ts";
import { listOf } from "../../../src/core/text.ts";
import { href } from "../../data/route.ts";
import type { Job } from "../../data/types.ts";
import { Badge } from "../../parts/badge.tsx";
import { Exact, Fact, Path } from "../../parts/text.tsx";
import { Clock } from "../../parts/time.tsx";

export function Facts({ job }: { job: Job }) {
  const { attempts, checks, changes, worktree } = job;
  const model = attempts.at(-1)?.model;
  const link = (name: string, id: string | null) =>
    id && (
      <Fact name={name}>
        <a class="mono" href={href(`/jobs/${id}`)}>
          {id}
        </a>
      </Fact>
    );
  const paths = (name: string, list: readonly string[] = []) =>
    list.length > 0 && (
      <Fact name={name}>
        <Exact text={listOf(list, 4)} />
      </Fact>
    );
  return (
    <section class="card stack">
      <header class="spread">
        <h2>Details</h2>
        <a class="small" href={href("/audit", { project: job.project, job: job.id })}>
          Audit entries
        </a>
      </header>
      <dl class="facts small">
        <Fact name="Submitted">
          <Clock at={job.created_at} day />
        </Fact>
        <Fact name="Attempts">
          {attempts.length || "none"}
          {attempts.length > 0 && `, on ${[...new Set(attempts.map(({ lane }) => lane))].join(", then ")}`}
        </Fact>
        {model && <Fact name="Model">{model}</Fact>}
        <Fact name="Calls">
          {job.guarded ? "guarded" : "not seen"}, {job.sandboxed ? "sandboxed" : "not sandboxed"}
        </Fact>
        {job.sandbox && (
          <Fact name={job.sandbox.by === "belay" ? "Sandbox" : "The agent's own sandbox"}>
            {[
              `${describeHeld(job.sandbox)}.`,
              ...describeLacks(job.sandbox.refused_hosts, job.sandbox.hidden_variables),
            ].join(" ")}
          </Fact>
        )}
        <Fact name="Workspace">
          <Path path={worktree?.path ?? job.workspace} />
        </Fact>
        {worktree && <Fact name="Branch">{worktree.branch}</Fact>}
        {job.session && <Fact name="Session">{job.session}</Fact>}
        {job.schedule && <Fact name="Schedule">{job.schedule}</Fact>}
        {link("Child of", job.parent)}
        {link("Follows", job.after)}
        {checks.map(({ command, ok }) => (
          <Fact key={command} name="Check">
            <span class="mono">{command}</span> <Badge tone={ok ? "good" : "bad"}>{ok ? "passed" : "failed"}</Badge>
          </Fact>
        ))}
        {job.state === "done" && job.original_checks && (
          <Fact name="Originals">{describeOriginals(job.original_checks)}</Fact>
        )}
        {job.reviews.map(({ started_at, lane, verdict }) => (
          <Fact key={started_at} name="Review">
            {lane} <Badge tone={verdict === "approve" ? "good" : "warn"}>{verdict ?? "no verdict"}</Badge>
          </Fact>
        ))}
        {cautionOn(job) && <Fact name="Caution">{cautionOn(job)}</Fact>}
        {paths("Changed tests", changes?.tests.changed)}
        {paths("Deleted tests", changes?.tests.deleted)}
        {paths("Others' edits", changes?.unattributed)}
      </dl>
    </section>
  );
}
