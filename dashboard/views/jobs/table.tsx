import { useRef } from "preact/hooks";
import { plural } from "../../../src/core/text.ts";
import { href } from "../../data/route.ts";
import type { Job } from "../../data/types.ts";
import { StateBadge } from "../../parts/badge.tsx";
import { BudgetBar } from "../../parts/budget.tsx";
import { ProjectName } from "../../parts/project.tsx";
import { Toast } from "../../parts/states.tsx";
import { Words } from "../../parts/text.tsx";
import { Ago } from "../../parts/time.tsx";
import { statusOf } from "../job/status.ts";
import { useSteady } from "./use-steady.ts";

const COLUMNS = ["Job", "State", "Lane and role", "Tokens", "Time", "Cost", "Submitted"];

export function JobTable({ jobs }: { jobs: Job[] }) {
  const table = useRef<HTMLTableElement>(null);
  const { rows, arrived, catchUp } = useSteady(jobs, table);
  return (
    <div class="card flush">
      <table ref={table} class="jobs">
        <thead>
          <tr>
            {COLUMNS.map((name) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <JobRow key={row.job.id} {...row} />
          ))}
        </tbody>
      </table>
      {(arrived > 0 || rows.some(({ stale }) => stale)) && (
        <Toast>
          {arrived > 0 ? plural(arrived, "new job") : "The list has changed"}
          <button type="button" onClick={catchUp}>
            Show
          </button>
        </Toast>
      )}
    </div>
  );
}

function JobRow({ job, stale }: { job: Job; stale: boolean }) {
  const status = statusOf(job);
  return (
    <tr class={stale ? "stale" : undefined}>
      <td>
        <a class="clip" href={href(`/jobs/${job.id}`)}>
          <Words text={job.title} />
        </a>
        <div class="clip small muted">
          <ProjectName name={job.project} /> <span class="mono">{job.id}</span>{" "}
          <span class={status.needsYou ? "warn toned" : undefined}>
            <Words text={status.text.replaceAll("`", "")} />
          </span>
        </div>
      </td>
      <td>
        <StateBadge job={job} />
      </td>
      <td>
        <div class="clip">{job.lane}</div>
        <div class="clip small muted">{job.role}</div>
      </td>
      <td>
        <BudgetBar job={job} meter="tokens" />
      </td>
      <td>
        <BudgetBar job={job} meter="time_s" />
      </td>
      <td>
        <BudgetBar job={job} meter="cost_usd" />
      </td>
      <td class="small muted">
        <Ago at={job.created_at} />
      </td>
    </tr>
  );
}
