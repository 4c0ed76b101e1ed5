import type { Job } from "../data/types.ts";
import type { Meter } from "./budget.tsx";

const FIELDS = {
  tokens: { label: "More tokens", unit: 1, step: 1 },
  time_s: { label: "More minutes", unit: 60, step: "any" },
  cost_usd: { label: "More dollars", unit: 1, step: "any" },
} as const;
const SIGNALS: Record<Meter, Job["signal"]> = { tokens: "tokens", time_s: "time", cost_usd: "cost" };

export const ALL_METERS = Object.keys(FIELDS) as Meter[];

export type Typed = Partial<Record<Meter, string>>;

/** The job cannot go on without more of each of these. */
export function spentMeters({ usage, limits, signal }: Job): Meter[] {
  return ALL_METERS.filter((meter) => signal === SIGNALS[meter] || (usage[meter] ?? 0) >= (limits[meter] ?? Infinity));
}

/** As the server takes them. */
export function amountsOf(typed: Typed): Partial<Record<Meter, number>> {
  const given = ALL_METERS.filter((meter) => Number(typed[meter]) > 0);
  return Object.fromEntries(given.map((meter) => [meter, Number(typed[meter]) * FIELDS[meter].unit]));
}

interface Props {
  meters: readonly Meter[];
  typed: Typed;
  onChange(typed: Typed): void;
}

export function MoreBudget({ meters, typed, onChange }: Props) {
  if (meters.length === 0) return null;
  return (
    <div class="fields">
      {meters.map((meter) => (
        <label key={meter} class="field">
          {FIELDS[meter].label}
          <input
            type="number"
            min={0}
            step={FIELDS[meter].step}
            value={typed[meter] ?? ""}
            onInput={(event) => onChange({ ...typed, [meter]: event.currentTarget.value })}
          />
        </label>
      ))}
    </div>
  );
}
