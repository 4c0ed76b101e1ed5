import type { Request } from "../../data/types.ts";
import { useRead } from "../../data/use-read.ts";
import { PageHead } from "../../parts/page.tsx";
import { Loaded } from "../../parts/states.tsx";
import { RequestCard } from "./request.tsx";

export function RequestPage({ id }: { id: string }) {
  const read = useRead<Request>(`approvals/${id}`);
  return (
    <div class="narrow">
      <PageHead title={`Request ${id}`}>
        <a href="#/">All that needs you</a>
      </PageHead>
      <Loaded read={read} what="this request">
        {(request) => <RequestCard request={request} />}
      </Loaded>
    </div>
  );
}
