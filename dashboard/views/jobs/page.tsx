import { useState } from "preact/hooks";
import type { Route } from "../../data/route.ts";
import type { JobPage, Lanes } from "../../data/types.ts";
import { useRead } from "../../data/use-read.ts";
import { useSearch } from "../../data/use-search.ts";
import { STATE_TONES } from "../../parts/badge.tsx";
import { ChoiceFilter, TextFilter } from "../../parts/forms.tsx";
import { PageHead } from "../../parts/page.tsx";
import { Act, SUBMITTER } from "../../parts/rights.tsx";
import { Empty, Loaded, SearchFoot } from "../../parts/states.tsx";
import { NewJobDialog } from "./new-job.tsx";
import { JobTable } from "./table.tsx";

export function JobsPage({ query: { q, state, lane, role } }: Pick<Route, "query">) {
  const filters = { q: q?.trim(), state, lane, role };
  const search = useSearch("jobs", filters, (page: JobPage) => page.jobs, true);
  const settings = useRead<Lanes>("lanes", false);
  const [adding, setAdding] = useState(false);
  const none = Object.values(filters).some(Boolean) ? (
    <Empty title="No job matches">
      Try other words, or <a href="#/jobs">clear the filters</a>.
    </Empty>
  ) : (
    <Empty icon="jobs" title="No jobs yet">
      Press New job, or run <code>belay submit --prompt "your task"</code> in the project.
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
        <TextFilter name="q" label="Search by title or id" />
        <ChoiceFilter name="state" label="State" choices={Object.keys(STATE_TONES)} />
        <ChoiceFilter name="lane" label="Lane" choices={settings.data?.lanes.map(({ name }) => name) ?? []} />
        <ChoiceFilter name="role" label="Role" choices={settings.data?.roles ?? []} />
      </search>
      <Loaded read={search} what="the jobs">
        {({ rows, next }) => (rows.length > 0 ? <JobTable key={search.key} jobs={rows} /> : !next && none)}
      </Loaded>
      <SearchFoot search={search} />
      {adding && <NewJobDialog settings={settings} onClose={() => setAdding(false)} />}
    </>
  );
}
