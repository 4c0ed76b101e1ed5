import { useState } from "preact/hooks";
import type { JobDetail } from "../../data/types.ts";
import { Toast } from "../../parts/states.tsx";
import { itemsOf, Pile, usePile } from "../inbox/pile.tsx";

/** What this job asks of a person. A card that came by itself would push the page down, so a late one is offered. */
export function Questions({ detail: { job, handoff } }: { detail: JobDetail }) {
  const pending = job.approvals.filter(({ state }) => state === "pending");
  const items = itemsOf({
    // The timeline is on this page, so the cards need no steps.
    requests: pending.map((approval) => ({ project: job.project, approval, job, steps: [] })),
    handoffs: handoff.length > 0 ? [{ job, items: handoff }] : [],
    effects: [],
    breakers: [],
  });
  const ids = items.map(({ id }) => id);
  const [admitted, setAdmitted] = useState(ids);
  const { placed, clear } = usePile(
    items.filter(({ id }) => admitted.includes(id)),
    ids,
  );
  function show(): void {
    clear();
    setAdmitted(ids);
    scrollTo(0, 0);
  }
  return (
    <>
      <Pile placed={placed} />
      {ids.some((id) => !admitted.includes(id)) && (
        <Toast>
          This job needs you
          <button type="button" onClick={show}>
            Show
          </button>
        </Toast>
      )}
    </>
  );
}
