import { href, type Route } from "../../data/route.ts";
import type { Job, JobDetail } from "../../data/types.ts";
import { useRead } from "../../data/use-read.ts";
import { StateBadge } from "../../parts/badge.tsx";
import { Empty, Loaded } from "../../parts/states.tsx";
import { Prose, Words } from "../../parts/text.tsx";
import { JobAbout } from "../inbox/card.tsx";
import { Changes } from "./changes.tsx";
import { Controls } from "./controls.tsx";
import { Facts } from "./facts.tsx";
import { Questions } from "./questions.tsx";
import { Spend } from "./spend.tsx";
import { statusOf } from "./status.ts";
import { Timeline } from "./timeline.tsx";

const TABS = { timeline: "Timeline", diff: "Diff", answer: "Answer", brief: "Brief" };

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
            <section class="card flush">
              <nav class="tabs" aria-label="Parts of the job">
                {Object.entries(TABS).map(([name, words]) => (
                  <a key={name} href={href(`/jobs/${id}`, { tab: name })} aria-current={name === tab || undefined}>
                    {words}
                  </a>
                ))}
              </nav>
              {tab === "timeline" && <Timeline id={detail.job.id} count={detail.entry_count} after={query.after} />}
              {tab === "diff" && <Changes job={detail.job} />}
              {tab === "answer" && <Answer text={detail.job.answer} />}
              {tab === "brief" && (
                <pre class="document">
                  <Words text={detail.brief} />
                </pre>
              )}
            </section>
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
