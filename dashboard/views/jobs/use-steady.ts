import { useRef, useState } from "preact/hooks";
import type { Job } from "../../data/types.ts";

/** A finger cannot be seen before it lands, so on a touch screen the rows are always held. */
const TOUCH = matchMedia("(hover: none)");

/**
 * While somebody may be aiming at a row, the rows keep their places: they are updated, but none comes in above or
 * leaves. One that has left the list is `stale`.
 */
export function useSteady(jobs: Job[], table: { current: HTMLElement | null }) {
  const shown = useRef(jobs);
  const [, render] = useState(0);
  const held = TOUCH.matches || scrollY > 0 || table.current?.matches(":hover, :focus-within");
  const fresh = new Map(jobs.map((job) => [job.id, job]));
  const known = new Set(shown.current.map(({ id }) => id));
  const older = jobs.slice(jobs.findLastIndex(({ id }) => known.has(id)) + 1);
  shown.current = held ? [...shown.current.map((job) => fresh.get(job.id) ?? job), ...older] : jobs;

  const placed = new Set(shown.current.map(({ id }) => id));
  return {
    rows: shown.current.map((job) => ({ job, stale: !fresh.has(job.id) })),
    arrived: jobs.filter(({ id }) => !placed.has(id)).length,
    catchUp(): void {
      shown.current = jobs;
      render((count) => count + 1);
    },
  };
}
