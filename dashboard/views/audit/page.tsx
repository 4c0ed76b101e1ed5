import { useState } from "preact/hooks";
import { wordingOf } from "../../../src/core/audit/wording.ts";
import { send } from "../../data/api.ts";
import { within } from "../../data/projects.ts";
import { href, type Route } from "../../data/route.ts";
import type { Entry, AuditPage as Page } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { useSearch } from "../../data/use-search.ts";
import { ChoiceFilter, TextFilter } from "../../parts/forms.tsx";
import { PageHead } from "../../parts/page.tsx";
import { Empty, Loaded, Problem, SearchFoot } from "../../parts/states.tsx";
import { Json, Prose, Words } from "../../parts/text.tsx";
import { Clock } from "../../parts/time.tsx";
import { Verified } from "./verified.tsx";

const TYPES = [
  "approval",
  "approver",
  "attempt",
  "breaker",
  "call",
  "check",
  "effect",
  "job",
  "message",
  "result",
  "rollback",
  "rule",
  "schedule",
  "warning",
];

interface Row {
  entry: Entry;
  /** Of its job. */
  title: string | undefined;
}

function rowsOf({ entries, titles }: Page): Row[] {
  return entries.map((entry) => ({ entry, title: titles[entry.chain] }));
}

export function AuditPage({ project, query: { q, type, job } }: { project: string } & Pick<Route, "query">) {
  const filters = { q: q?.trim(), type, job: job?.trim() };
  // Not live: a search may cover the whole store, and a record that moves cannot be read.
  const search = useSearch("audit", { ...filters, project }, rowsOf, false);
  const exporting = useAction();
  const none = Object.values(filters).some(Boolean) ? (
    <Empty title="No entry matches">
      The trail of one project is searched at a time. Try other words, or{" "}
      <a href={href("/audit", { project })}>clear the filters</a>.
    </Empty>
  ) : (
    <Empty icon="audit" title="Nothing is recorded yet">
      Every call, verdict and decision is recorded here. Start with <a href="#/jobs">a job</a>.
    </Empty>
  );
  return (
    <>
      <PageHead title="Audit">
        <button type="button" onClick={search.again}>
          Refresh
        </button>
        <button type="button" aria-disabled={exporting.busy} onClick={() => exporting.run(() => saveExport(project))}>
          {exporting.busy ? "Exporting…" : "Export"}
        </button>
      </PageHead>
      <Problem text={exporting.error} />
      <Verified project={project} />
      <search class="filters">
        <TextFilter name="q" label="Search the entries" />
        <TextFilter name="job" label="Job id" />
        <ChoiceFilter name="type" label="Type" choices={TYPES} />
      </search>
      <Loaded read={search} what="the audit" none="No entry matches">
        {({ rows, next }) =>
          rows.length === 0 ? (
            !next && none
          ) : (
            <ol class="card flush entries">
              {rows.map((row) => (
                <EntryRow key={row.entry.hash} {...row} />
              ))}
            </ol>
          )
        }
      </Loaded>
      <SearchFoot search={search} />
    </>
  );
}

function EntryRow({ entry, title }: Row) {
  const [open, setOpen] = useState(false);
  const { text, tone } = wordingOf(entry.event);
  return (
    <li class={tone}>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <Clock at={entry.at} day />
          <span class="mono muted">{entry.chain}</span>
          <span class="mono toned clip">{entry.event.type}</span>
          <span>
            <span class="entry-text">
              <Prose text={text} />
            </span>
            {title && (
              <span class="clip muted">
                <Words text={title} />
              </span>
            )}
          </span>
        </summary>
        {open && (
          <div class="stack">
            <Json value={entry} />
            {entry.chain !== "project" && <a href={href(`/jobs/${entry.chain}`)}>Open job {entry.chain}</a>}
          </div>
        )}
      </details>
    </li>
  );
}

/** A plain link could not carry the token. */
async function saveExport(project: string): Promise<void> {
  const url = URL.createObjectURL(await (await send(within({ project }, "audit/export"))).blob());
  const download = `belay-audit-${new Date().toISOString().slice(0, 10)}.jsonl`;
  Object.assign(document.createElement("a"), { href: url, download }).click();
  // The browser may still be asking where to save it.
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
