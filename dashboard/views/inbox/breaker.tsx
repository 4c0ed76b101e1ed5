import { useState } from "preact/hooks";
import { post } from "../../data/api.ts";
import type { Breaker } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { Act, APPROVER, RightsNote } from "../../parts/rights.tsx";
import { Exact } from "../../parts/text.tsx";
import { BreakerBadge } from "../lanes/breaker.tsx";
import { Card } from "./card.tsx";

export function BreakerCard({ breaker, gone }: { breaker: Breaker; gone: boolean }) {
  const [closed, setClosed] = useState(false);
  const { run, busy, error } = useAction();
  const reset = () => run(() => post("breakers/reset", { context: breaker.context }).then(() => setClosed(true)));
  const controls = (
    <>
      <div class="decide">
        <p class="muted">
          {breaker.kind === "login" ? "Log in again, or replace the key" : "Mend the cause"}, then reset it.
        </p>
        <Act need={APPROVER} off={busy} onPress={reset}>
          Reset the breaker
        </Act>
      </div>
      <RightsNote need={APPROVER} />
    </>
  );
  return (
    <Card
      kind="Breaker"
      title={<Exact text={breaker.context} />}
      about={<a href="#/lanes">{breaker.lane ? `lane ${breaker.lane}` : "a script's breaker"}</a>}
      badge={<BreakerBadge state={breaker.state} />}
      controls={controls}
      error={error}
      outcome={closed || gone ? { tone: "good", text: "The breaker is closed." } : null}
    >
      {breaker.last_error && (
        <pre class="well">
          <Exact text={breaker.last_error} tabs />
        </pre>
      )}
    </Card>
  );
}
