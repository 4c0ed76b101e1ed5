import { percent } from "../../../src/analysis/report/words.ts";
import { plural } from "../../../src/core/text.ts";
import type { Lane } from "../../data/types.ts";
import { clockText, dayText } from "../../parts/time.tsx";

const [STEP, BAR, HEIGHT] = [10, 8, 40];

/** A column for each step in which jobs ended, red by the share that failed. A step with none has no rate. */
export function Failures({ lane: { history, outcomes }, period }: { lane: Lane; period: string }) {
  const { done, failed, failure_rate: rate } = outcomes;
  const summary =
    rate === null ? "No job is done or failed" : `${percent(rate)} failed, of ${plural(done + failed, "job")}`;
  return (
    <figure class="failures">
      <svg
        viewBox={`0 0 ${history.length * STEP - (STEP - BAR)} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`Failure rate over time. ${summary}`}
      >
        {history.map((step, index) => {
          const red = step.attempts && (step.failed / step.attempts) * HEIGHT;
          return (
            <g key={step.at}>
              <title>{`From ${dayText(step.at)} ${clockText(step.at)}: ${step.failed} of ${step.attempts} failed`}</title>
              <rect class={step.attempts ? "passed" : "idle"} x={index * STEP} width={BAR} height={HEIGHT} />
              <rect class="failed" x={index * STEP} y={HEIGHT - red} width={BAR} height={red} />
            </g>
          );
        })}
      </svg>
      <figcaption class="axis">
        <span>{period} ago</span>
        <span class={failed > 0 ? "bad toned" : undefined}>{summary}</span>
        <span>now</span>
      </figcaption>
    </figure>
  );
}
