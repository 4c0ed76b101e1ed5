import { useState } from "preact/hooks";
import { get, withQuery } from "../../data/api.ts";
import { shownProject } from "../../data/projects.ts";
import { href, type Route, setQuery } from "../../data/route.ts";
import type { JobPage, Lanes } from "../../data/types.ts";
import { useReader } from "../../data/use-read.ts";
import { useSearch } from "../../data/use-search.ts";
import { STATE_TONES } from "../../parts/badge.tsx";
import { ChoiceFilter, TextFilter } from "../../parts/forms.tsx";
import { PageHead } from "../../parts/page.tsx";
import { Act, SUBMITTER } from "../../parts/rights.tsx";
import { Empty, Loaded, SearchFoot } from "../../parts/states.tsx";
import { NewJobDialog } from "./new-job.tsx";
import { JobTable } from "./table.tsx";

export function JobsPage({ query: { project, q, state, lane, role, from, since } }: Pick<Route, "query">) {
  const filters = { q: q?.trim(), state, lane, role, from, since };
  const search = useSearch("jobs", { ...filters, project }, (page: JobPage) => page.jobs, true);
  const shown = shownProject();
  const settings = useReader(`lanes ${shown}`, async (signal) =>
    shown ? get<Lanes>(withQuery("lanes", { project: shown }), signal) : null,
  );
  // Other projects' lanes and roles are known only from their jobs.
  const choices = (key: "lane" | "role", known: readonly string[] = []): string[] => [
    ...known,
    ...(search.data?.rows.map((job) => job[key]) ?? []),
  ];
  const [adding, setAdding] = useState(false);
  const none = Object.values(filters).some(Boolean) ? (
    <Empty title="No job matches">
      Try other words, or <a href={href("/jobs", { project })}>clear the filters</a>.
    </Empty>
  ) : (
    <Empty icon="jobs" title="No jobs yet">
      Press New job, or run <code>belay submit "your task"</code> in the project.
    </Empty>
  );
  return (
    <>
      <PageHead title="Jobs">
        <Act need={SUBMITTER} class="primary" onPress={() => setAdding(true)}>
          New job
        </Act>
      </PageHead>
      <search class="filters">
        <TextFilter name="q" label="Search by title, task or id" />
        <ChoiceFilter name="state" label="State" choices={Object.keys(STATE_TONES)} />
        <ChoiceFilter
          name="lane"
          label="Lane"
          choices={choices(
            "lane",
            settings.data?.lanes.map(({ name }) => name),
          )}
        />
        <ChoiceFilter name="role" label="Role" choices={choices("role", settings.data?.roles)} />
      </search>
      {(from || since) && (
        <p class="muted small banner">
          Only jobs{from && ` that were first sent to lane ${from}`}
          {since && " in the period that Lanes showed"}.{" "}
          <button type="button" class="link" onClick={() => setQuery({ from: null, since: null })}>
            Show all
          </button>
        </p>
      )}
      <Loaded read={search} what="the jobs">
        {({ rows, next }) => (rows.length > 0 ? <JobTable key={search.key} jobs={rows} /> : !next && none)}
      </Loaded>
      <SearchFoot search={search} />
      {adding && <NewJobDialog onClose={() => setAdding(false)} />}
    </>
  );
}
