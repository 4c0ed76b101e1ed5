import { useState } from "preact/hooks";
import { within } from "../../data/projects.ts";
import { href } from "../../data/route.ts";
import type { Branch, Branches, Job, JobDetail, Landing } from "../../data/types.ts";
import { useRead } from "../../data/use-read.ts";
import { Badge, StateBadge } from "../../parts/badge.tsx";
import { Loaded } from "../../parts/states.tsx";
import { Words } from "../../parts/text.tsx";
import { JobDiff } from "../diff/view.tsx";
import { JobAbout } from "../inbox/card.tsx";
import { MessageBox } from "../job/message.tsx";
import { ActionDialog, type Asked, BranchButtons } from "./actions.tsx";
import { BranchBadge, BranchFacts } from "./branch.tsx";
import { isLanding, Landings } from "./landings.tsx";
import { useNoteRead } from "./read-commits.ts";

export function BranchPage({ id }: { id: string }) {
  const read = useRead<JobDetail>(`jobs/${id}`);
  return (
    <Loaded read={read} what="this job">
      {({ job }) => <WithBranches job={job} />}
    </Loaded>
  );
}

function WithBranches({ job }: { job: Job }) {
  const read = useRead<Branches>(within(job, "branches"));
  return (
    <Loaded read={read} what="its branch">
      {({ branches }) => <Review job={job} branches={branches} />}
    </Loaded>
  );
}

function Review({ job, branches }: { job: Job; branches: readonly Branch[] }) {
  const all = useRead<{ landings: Landing[] }>(within(job, "landings")).data?.landings ?? [];
  const [asked, setAsked] = useState<Asked | null>(null);
  const branch = branches.find(({ id }) => id === job.id);
  // The diff shows the work of the jobs that it follows too. It changes only when the person asks.
  const chain = branches.filter(({ id }) => id === job.id || branch?.after.includes(id));
  const current = chain.map(({ commit }) => commit).join();
  const [seen, setSeen] = useState(current);
  const isStale = branch !== undefined && current !== seen;
  useNoteRead(isStale ? [] : chain);
  const state = job.state === "done" ? job.worktree?.state : null;
  return (
    <div class="pile">
      <header class="stack branch">
        <div class="spread">
          <div class="row">
            <h1>
              <Words text={job.title} />
            </h1>
            {branch ? (
              <BranchBadge branch={branch} />
            ) : state ? (
              <Badge tone={state === "landed" ? "good" : "quiet"}>{state}</Badge>
            ) : (
              <StateBadge job={job} />
            )}
          </div>
          {branch && (
            <BranchButtons branch={branch} all={branches} off={isStale || isLanding(all, job)} ask={setAsked} />
          )}
        </div>
        {branch ? (
          <BranchFacts branch={branch} />
        ) : (
          <p class="about muted small">
            <JobAbout job={job} />
          </p>
        )}
        <details class="more">
          <summary>The agent's answer</summary>
          <p class="answer">
            <Words text={job.answer ?? "It gave none."} />
          </p>
        </details>
        <a class="small" href={href(`/jobs/${job.id}`)}>
          Its timeline, checks and spend
        </a>
      </header>
      {isStale && (
        <div class="note warn spread" role="status">
          The branch has changed since this diff was read.
          <button type="button" onClick={() => setSeen(current)}>
            Show the new diff
          </button>
        </div>
      )}
      <Landings landings={all.filter(({ jobs }) => jobs.includes(job.id)).slice(0, 1)} />
      <section class="card flush">
        <JobDiff job={job} version={seen} />
      </section>
      <MessageBox job={job} />
      {asked && <ActionDialog asked={asked} onClose={() => setAsked(null)} />}
    </div>
  );
}
