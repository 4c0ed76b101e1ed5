import { latestDraft } from "../../data/drafts.ts";
import { href, type Route } from "../../data/route.ts";
import type { Job, JobDetail } from "../../data/types.ts";
import { useRead } from "../../data/use-read.ts";
import { StateBadge } from "../../parts/badge.tsx";
import { Empty, Loaded } from "../../parts/states.tsx";
import { Prose, Words } from "../../parts/text.tsx";
import { JobDiff } from "../diff/view.tsx";
import { JobAbout } from "../inbox/card.tsx";
import { Controls } from "./controls.tsx";
import { Facts } from "./facts.tsx";
import { MessageBox } from "./message.tsx";
import { Questions } from "./questions.tsx";
import { Spend } from "./spend.tsx";
import { statusOf } from "./status.ts";
import { Timeline } from "./timeline.tsx";

const TABS = { timeline: "Timeline", diff: "Diff", answer: "Answer", brief: "Brief" };

/** A job that has stopped gets its message when it is resumed, from that dialog. */
const TELLABLE: readonly Job["state"][] = ["queued", "running", "waiting", "done"];

export function JobPage({ id, query }: { id: string } & Pick<Route, "query">) {
  const read = useRead<JobDetail>(`jobs/${id}`);
  const tab = Object.keys(TABS).find((each) => each === query.tab) ?? "timeline";
  return (
    <Loaded read={read} what="this job">
      {(detail) => (
        <>
          <Head job={detail.job} />
          <Questions detail={detail} />
          <div class="columns">
            <div class="job-parts">
              <section class="card flush">
                <nav class="tabs" aria-label="Parts of the job">
                  {Object.entries(TABS).map(([name, words]) => (
                    <a key={name} href={href(`/jobs/${id}`, { tab: name })} aria-current={name === tab || undefined}>
                      {words}
                    </a>
                  ))}
                </nav>
                {tab === "timeline" && <Timeline id={detail.job.id} count={detail.entry_count} after={query.after} />}
                {tab === "diff" && <JobDiff job={detail.job} version={diffVersionOf(detail)} />}
                {tab === "answer" && <Answer text={detail.job.answer} />}
                {tab === "brief" && (
                  <pre class="document">
                    <Words text={detail.brief} />
                  </pre>
                )}
              </section>
              {(TELLABLE.includes(detail.job.state) || latestDraft(`words ${detail.job.id}`, "")) && (
                <MessageBox job={detail.job} />
              )}
            </div>
            <aside>
              <Spend detail={detail} />
              <Facts job={detail.job} />
            </aside>
          </div>
        </>
      )}
    </Loaded>
  );
}

/** A diff is costly, and shares a lock with the agent's calls. So while the job runs, it is read only when asked for. */
function diffVersionOf({ job, entry_count }: JobDetail): string {
  return job.state === "running" ? "running" : String(entry_count);
}

function Head({ job }: { job: Job }) {
  const { text, needsYou } = statusOf(job);
  return (
    <header class="job-head">
      <h1>
        <Words text={job.title} />
      </h1>
      <Controls job={job} />
      <p class="about muted small">
        <StateBadge job={job} />
        <JobAbout job={job} />
        {job.worktree?.commit && <a href={href(`/review/${job.id}`)}>Review its branch</a>}
      </p>
      <p class={needsYou ? "status warn toned" : "status muted"}>
        <Prose text={job.state === "blocked" ? "It was handed off, and waits for a decision." : text} />
      </p>
    </header>
  );
}

function Answer({ text }: { text: string | null }) {
  return text ? (
    <div class="document">
      <Words text={text} />
    </div>
  ) : (
    <Empty title="No answer">The last thing that the agent says appears here. The timeline shows what it did.</Empty>
  );
}
