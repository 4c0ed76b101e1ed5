import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { formatDuration } from "../../../src/core/text.ts";
import { post } from "../../data/api.ts";
import { within } from "../../data/projects.ts";
import type { Breaker } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { useNow } from "../../data/use-now.ts";
import { Badge } from "../../parts/badge.tsx";
import { Dialog } from "../../parts/dialog.tsx";
import { Act, APPROVER } from "../../parts/rights.tsx";
import { Problem } from "../../parts/states.tsx";
import { Exact, Prose } from "../../parts/text.tsx";

export const BREAKER_TONES = { closed: "good", half_open: "warn", open: "bad" } as const;

export function worstOf(breakers: readonly Breaker[]): Breaker["state"] {
  return (["open", "half_open"] as const).find((state) => breakers.some((each) => each.state === state)) ?? "closed";
}

export function BreakerBadge({ state, noun }: { state: Breaker["state"]; noun?: string }) {
  return (
    <Badge tone={BREAKER_TONES[state]}>
      {noun} {state.replace("_", "-")}
    </Badge>
  );
}

/** A script's breaker may have the name of a lane, or of a lane's breaker. */
export function resetBreaker(project: string, { context, kind }: Breaker): Promise<unknown> {
  return post(within({ project }, "breakers/reset"), { context, of: kind === "script" ? "script" : "lane" });
}

export function Breakers({ project, breakers }: { project: string; breakers: readonly Breaker[] }) {
  const [asked, setAsked] = useState<Breaker | null>(null);
  const [done, setDone] = useState<{ context: string } | null>(null);
  const confirmation = useRef<HTMLParagraphElement>(null);
  // The button that had the focus goes with its breaker.
  useLayoutEffect(() => confirmation.current?.focus({ preventScroll: true }), [done, breakers.length]);
  function finish(context: string): void {
    setAsked(null);
    setDone({ context });
  }
  return (
    <>
      {breakers.map((breaker) => (
        <div key={breaker.context} class="breaker">
          <div>
            <p class="breaker-name">
              <BreakerBadge state={breaker.state} />
              <strong class="mono">
                <Exact text={breaker.context} />
              </strong>
            </p>
            <p class="muted small">
              Errors {breaker.error_count} of {breaker.threshold}.{" "}
              <Prose text={breaker.last_error ? `The last: ${breaker.last_error}` : "No cause was recorded."} />
            </p>
          </div>
          <TimeLeft breaker={breaker} />
          <Act need={APPROVER} onPress={() => setAsked(breaker)}>
            Reset
          </Act>
        </div>
      ))}
      {done && !breakers.some(({ context }) => context === done.context) && (
        <p ref={confirmation} class="good toned small" role="status" tabIndex={-1}>
          <Exact text={done.context} /> was reset.
        </p>
      )}
      {asked !== null && (
        <ResetDialog
          project={project}
          breaker={asked}
          onClose={() => setAsked(null)}
          onDone={() => finish(asked.context)}
        />
      )}
    </>
  );
}

function TimeLeft({ breaker }: { breaker: Breaker }) {
  // From the wait and not from a date, so that a wrong clock on this device does not matter.
  const untilMs = useMemo(() => Date.now() + breaker.wait_s * 1000, [breaker]);
  const leftMs = Math.ceil((untilMs - useNow(1000)) / 1000) * 1000;
  const open = leftMs > 0 ? `${formatDuration(leftMs)} left` : "A probe may pass";
  const halfOpen = breaker.wait_s > 0 ? "A probe is running" : "A probe may pass";
  const text = breaker.escalated ? "Needs a person" : { open, half_open: halfOpen, closed: "" }[breaker.state];
  return <span class="time-left">{text}</span>;
}

function ResetDialog({
  project,
  breaker,
  onClose,
  onDone,
}: {
  project: string;
  breaker: Breaker;
  onClose(): void;
  onDone(): void;
}) {
  const { run, busy, error } = useAction();
  const reset = () => run(() => resetBreaker(project, breaker).then(onDone));
  return (
    <Dialog title="Reset this breaker?" onClose={onClose}>
      <pre class="well">
        <Exact text={breaker.context} />
      </pre>
      <p>It closes and forgets its errors, and what it held goes ahead at once. Mend the cause first.</p>
      <Problem text={error} />
      <footer>
        <button type="button" class="primary" aria-disabled={busy} onClick={reset}>
          Reset the breaker
        </button>
      </footer>
    </Dialog>
  );
}
