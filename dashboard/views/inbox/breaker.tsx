import { useState } from "preact/hooks";
import { href } from "../../data/route.ts";
import type { Inbox } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { Badge } from "../../parts/badge.tsx";
import { ProjectName } from "../../parts/project.tsx";
import { Act, APPROVER, RightsNote } from "../../parts/rights.tsx";
import { Exact } from "../../parts/text.tsx";
import { BreakerBadge, resetBreaker } from "../lanes/breaker.tsx";
import { Card } from "./card.tsx";

export function BreakerCard({ breaker, gone }: { breaker: Inbox["breakers"][number]; gone: boolean }) {
  const [closed, setClosed] = useState(false);
  const { run, busy, error } = useAction();
  const reset = () => run(() => resetBreaker(breaker.project, breaker).then(() => setClosed(true)));
  // A script can give up before its breaker has opened.
  const isOnlyEscalated = !closed && !gone && breaker.state === "closed";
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
      about={
        <>
          <ProjectName name={breaker.project} />
          <a href={href("/lanes", { project: breaker.project })}>
            {breaker.lane ? `lane ${breaker.lane}` : "a script's breaker"}
          </a>
        </>
      }
      badge={
        isOnlyEscalated ? (
          <Badge tone="warn">escalated</Badge>
        ) : (
          <BreakerBadge state={closed || gone ? "closed" : breaker.state} />
        )
      }
      controls={controls}
      error={error}
      outcome={closed || gone ? { tone: "good", text: "The breaker is closed." } : null}
    >
      {breaker.last_error && !closed && !gone && (
        <pre class="well">
          <Exact text={breaker.last_error} tabs />
        </pre>
      )}
    </Card>
  );
}
