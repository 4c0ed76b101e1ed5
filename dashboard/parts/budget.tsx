import { formatDuration, formatUsd } from "../../src/core/text.ts";
import type { Job } from "../data/types.ts";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
/** Where the agent is warned too. */
const NEARLY = 0.8;

export const METERS = {
  tokens: { name: "Tokens", format: (count: number) => COMPACT.format(count).toLowerCase() },
  time_s: { name: "Time", format: (seconds: number) => formatDuration(seconds * 1000) },
  cost_usd: { name: "Cost", format: formatUsd },
};

export type Meter = keyof typeof METERS;

export function BudgetBar({ job, meter }: { job: Job; meter: Meter }) {
  const { name, format } = METERS[meter];
  const [spent, limit] = [job.usage[meter], job.limits[meter]];
  const share = spent === null || !limit ? null : spent / limit;
  const tone = share === null || share < NEARLY ? "info" : share < 1 ? "warn" : "bad";
  return (
    <div class={`budget ${tone}`}>
      <span class="budget-name">{name}</span>
      <span class="budget-amount">
        {spent === null ? <span class="muted">unknown</span> : format(spent)}
        {spent !== null && limit !== null && <span class="muted"> / {format(limit)}</span>}
        {spent !== null && limit === null && <span class="muted unlimited"> · no limit</span>}
      </span>
      <span class={share === null ? "track unmeasured" : "track"} aria-hidden="true">
        {share ? <span style={{ width: `${Math.min(100, share * 100)}%` }} /> : null}
      </span>
    </div>
  );
}
