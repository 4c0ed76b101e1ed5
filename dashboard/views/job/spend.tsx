import { useState } from "preact/hooks";
import type { JobDetail } from "../../data/types.ts";
import { BudgetBar, METERS } from "../../parts/budget.tsx";
import { Switch } from "../../parts/forms.tsx";
import { clockText } from "../../parts/time.tsx";

const CHARTS = [
  ["tokens", "Tokens"],
  ["cost_usd", "Cost"],
] as const;
type Charted = (typeof CHARTS)[number][0];

export function Spend({ detail }: { detail: JobDetail }) {
  const [meter, setMeter] = useState<Charted>("tokens");
  return (
    <section class="card stack spend">
      <header class="spread">
        <h2>Spend</h2>
        <Switch label="What to chart" choices={CHARTS} value={meter} onChange={setMeter} />
      </header>
      <Chart detail={detail} meter={meter} />
      <BudgetBar job={detail.job} meter="tokens" />
      <BudgetBar job={detail.job} meter="time_s" />
      <BudgetBar job={detail.job} meter="cost_usd" />
    </section>
  );
}

function Chart({ detail: { job, spend }, meter }: { detail: JobDetail; meter: Charted }) {
  const { name, format } = METERS[meter];
  const points = spend.flatMap(({ at, [meter]: amount }) => (amount === null ? [] : [{ ms: Date.parse(at), amount }]));
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last) {
    const why =
      job.attempts.length === 0
        ? "The job has not started."
        : `Unknown: no reply has reported its ${name.toLowerCase()}.`;
    return <p class="chart blank muted small">{why}</p>;
  }
  const limit = job.limits[meter];
  const startMs = Math.min(first.ms, Date.parse(job.attempts[0]?.started_at ?? job.created_at));
  const top = Math.max(limit ?? 0, last.amount) * 1.18 || 1;
  // The last step stops short of the edge, where it could not be seen.
  const x = (ms: number): string => (((ms - startMs) / (last.ms - startMs || 1)) * 97).toFixed(2);
  const y = (amount: number): string => (100 - (amount / top) * 100).toFixed(2);
  // Steps, since nothing is spent between two replies.
  const line = `M0 100${points.map(({ ms, amount }) => `H${x(ms)}V${y(amount)}`).join("")}H100`;
  const against = limit === null ? "with no limit" : `of a limit of ${format(limit)}`;
  return (
    <figure class="chart">
      <div class="plot">
        <svg
          viewBox="0 0 100 100"
          preserveAspectRatio="none"
          role="img"
          aria-label={`${name} over time: ${format(last.amount)} ${against}`}
        >
          <path class="area" d={`${line}V100Z`} />
          <path class="curve" d={line} />
          {limit !== null && <path class="limit" d={`M0 ${y(limit)}H100`} />}
        </svg>
        <span class="plot-label" style={{ top: `${y(limit ?? last.amount)}%` }}>
          {limit === null ? format(last.amount) : `limit ${format(limit)}`}
        </span>
      </div>
      <figcaption class="axis">
        <span>{clockText(startMs)}</span>
        <span>{clockText(last.ms)}</span>
      </figcaption>
    </figure>
  );
}
