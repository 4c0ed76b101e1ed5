import { useMemo } from "preact/hooks";
import { endOf, VERDICT_TONES, VERDICTS, wordingOf } from "../../src/core/audit/wording.ts";
import type { Entry, Fact } from "../data/types.ts";
import { Badge } from "./badge.tsx";
import { Exact, Prose } from "./text.tsx";
import { Clock } from "./time.tsx";

type Call = Extract<Fact, { type: "call" }>;
type Result = Extract<Fact, { type: "result" }>;

interface LogRow {
  entry: Entry;
  result?: Result;
}

/** A call and its result are one step. */
function stepsOf(entries: readonly Entry[]): LogRow[] {
  const steps: LogRow[] = [];
  const open = new Map<string, LogRow>();
  const pairOf = ({ subagent, id, summary }: Call | Result): string => `${subagent} ${id ?? summary}`;
  for (const entry of entries) {
    const { event } = entry;
    const asked = event.type === "result" && open.get(pairOf(event));
    if (asked) {
      asked.result = event;
      open.delete(pairOf(event));
    } else if (!wordingOf(event).minor) {
      const step = { entry };
      steps.push(step);
      if (event.type === "call") open.set(pairOf(event), step);
    }
  }
  return steps;
}

export function Steps({ entries }: { entries: readonly Entry[] }) {
  // The same elements are not compared again, so a refresh that brings no entry costs nothing here.
  return useMemo(
    () => (
      <ol class="steps">
        {stepsOf(entries).map((step) => (
          <StepRow key={step.entry.seq} {...step} />
        ))}
      </ol>
    ),
    [entries],
  );
}

function StepRow({ entry: { at, event }, result }: LogRow) {
  const wording = wordingOf(event);
  const output = (event.type === "call" ? result?.output : wording.output)?.trimEnd();
  const line = event.type === "call" ? <CallLine call={event} result={result} /> : <Prose text={wording.text} />;
  return (
    <li class={wording.tone}>
      <Clock at={at} />
      <span class="dot" />
      <div class={"subagent" in event && event.subagent ? "step nested" : "step"}>
        {output ? (
          <details open={event.type === "output" || undefined}>
            <summary>{line}</summary>
            <pre class="well">
              <Exact text={output} tabs />
            </pre>
          </details>
        ) : (
          <div>{line}</div>
        )}
        {event.type === "call" && event.verdict === "deny" && event.reason && (
          <p class="small toned">
            <Prose text={event.reason.replace("Belay denied this. ", "")} />
          </p>
        )}
      </div>
    </li>
  );
}

function CallLine({ call, result }: { call: Call; result: Result | undefined }) {
  const failed = result && call.verdict !== "deny" && endOf(result) === "failed";
  const verdict = VERDICTS[call.verdict].toLowerCase();
  return (
    <span class="call">
      <span class="mono entry-text">
        {call.command !== undefined && <span class="muted">$ </span>}
        <Exact text={call.command ?? call.summary} tabs />
      </span>
      <span class="verdict">
        {call.grade && call.grade !== "R0" && <span>{call.grade}</span>}
        {call.verdict === "allow" ? (
          <span>{verdict}</span>
        ) : (
          <Badge tone={VERDICT_TONES[call.verdict]}>{verdict}</Badge>
        )}
        {failed && <span class="bad toned">failed</span>}
      </span>
    </span>
  );
}
