import type { Inbox } from "../../data/types.ts";
import type { Read } from "../../data/use-read.ts";
import { PageHead } from "../../parts/page.tsx";
import { Empty, Loaded } from "../../parts/states.tsx";
import { itemsOf, Pile, usePile } from "./pile.tsx";

export function InboxPage({ inbox }: { inbox: Read<Inbox> }) {
  const { submitted, clear } = usePile(inbox.data ? itemsOf(inbox.data) : []);
  const settled = submitted.filter(({ gone }) => gone).length;
  return (
    <div class="narrow">
      <PageHead title="Needs you">
        {settled > 0 && (
          <button type="button" onClick={clear}>
            Clear {settled} settled
          </button>
        )}
      </PageHead>
      <Loaded read={inbox} what="what needs you">
        {({ more }) => (
          <>
            <Pile submitted={submitted} />
            {more && <p class="empty">There is more. It appears here as you settle these.</p>}
            {settled === submitted.length && (
              <Empty icon="check" title="Nothing needs you">
                Approvals, handoffs and effects of unknown outcome appear here as they come. Meanwhile, see{" "}
                <a href="#/jobs">what the jobs are doing</a>.
              </Empty>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
