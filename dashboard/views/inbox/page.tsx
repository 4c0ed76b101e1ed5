import { plural } from "../../../src/core/text.ts";
import { withQuery } from "../../data/api.ts";
import { filter } from "../../data/projects.ts";
import { href } from "../../data/route.ts";
import type { Inbox } from "../../data/types.ts";
import { type Read, useRead } from "../../data/use-read.ts";
import { PageHead } from "../../parts/page.tsx";
import { Empty, Loaded } from "../../parts/states.tsx";
import { itemsOf, Pile, usePile } from "./pile.tsx";

export function InboxPage({ all }: { all: Read<Inbox> }) {
  return filter.value ? <OfProject project={filter.value} /> : <Needs inbox={all} />;
}

function OfProject({ project }: { project: string }) {
  return <Needs inbox={useRead<Inbox>(withQuery("inbox", { project }))} />;
}

function Needs({ inbox }: { inbox: Read<Inbox> }) {
  const { placed, clear } = usePile(inbox.data ? itemsOf(inbox.data) : [], inbox.data?.waiting ?? []);
  const settled = placed.filter(({ gone }) => gone).length;
  const query = { project: filter.value };
  return (
    <div class="narrow">
      <PageHead title="Needs you">
        <a href={href("/rules", query)}>Rules</a>
        {settled > 0 && (
          <button type="button" onClick={clear}>
            Clear {settled} settled
          </button>
        )}
      </PageHead>
      <Loaded read={inbox} what="what needs you">
        {({ waiting, ready }) => {
          const unshown = waiting.length - (placed.length - settled);
          return (
            <>
              <Pile placed={placed} />
              {unshown > 0 && <p class="empty">{plural(unshown, "more item")} will appear here as you settle these.</p>}
              {waiting.length === 0 && (
                <Empty icon="check" title={ready > 0 ? "No job needs you" : "Nothing needs you"}>
                  Approvals, handoffs and effects of unknown outcome appear here as they come. Meanwhile, see{" "}
                  {ready > 0 ? (
                    <a href={href("/review", query)}>the work that is ready to land</a>
                  ) : (
                    <a href={href("/jobs", query)}>what the jobs are doing</a>
                  )}
                  .
                </Empty>
              )}
            </>
          );
        }}
      </Loaded>
    </div>
  );
}
