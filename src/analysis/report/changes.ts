import type { JobFacts } from "./facts.ts";
import { groupBy } from "./lists.ts";
import type { PolicyChange } from "./report.ts";
import { type FrozenPolicy, NONE } from "./settings.ts";
import { iso } from "./words.ts";

type Setting = PolicyChange["settings"][number];
type Governed = JobFacts & { policy: FrozenPolicy };
/** By setting and then by sort: the last value, and the places of the last job to show it and of the change to it. */
type Seen = Map<string, Map<string, Sighting>>;
type Sighting = { value: string; at: number; changedAt: number };

/** The jobs sent to one lane, wherever they ended, and the places among them at which its policy changed. */
export interface PolicyHistory {
  jobs: readonly JobFacts[];
  changes: { index: number; change: PolicyChange }[];
}

export function policyHistories(all: readonly JobFacts[]): PolicyHistory[] {
  const governed = all.filter((job): job is Governed => job.policy !== null);
  return [...groupBy(governed, ({ policy }) => JSON.stringify([policy.lane, policy.ref])).values()].map((jobs) => {
    const seen: Seen = new Map();
    const changes = jobs.flatMap((job, index) => {
      const settings = [...differences(jobs[index - 1]?.policy, job.policy), ...varied(seen, job.policy, index)];
      return settings.length > 0 ? [{ index, change: { lane: job.policy.lane, at: iso(job.atMs), settings } }] : [];
    });
    return { jobs, changes };
  });
}

function differences(before: FrozenPolicy | undefined, after: FrozenPolicy): Setting[] {
  if (!before || before.settings === after.settings) return [];
  const old: Record<string, string> = JSON.parse(before.settings);
  const changed = Object.entries<string>(JSON.parse(after.settings))
    .map(([name, to]) => ({ name, from: old[name] ?? NONE, to }))
    .filter(({ from, to }) => from !== to);
  // One key under a lane's `breakers` sets all three kinds, and is named as it was written.
  const common = (name: string): string => name.replace(/^breakers\.\w+\./, "breakers.");
  const alike = groupBy(changed, ({ name, to }) => JSON.stringify([common(name), to]));
  return [...alike.values()].flatMap((group) => {
    const from = [...new Set(group.map((each) => each.from))].join(" or ");
    return group.length === 3 ? [{ ...group[0], name: common(group[0].name), from }] : group;
  });
}

/** Sets each value against the last that a job of the same sort did not override, and notes it in `seen`. */
function varied(seen: Seen, { varying }: FrozenPolicy, at: number): Setting[] {
  return varying.flatMap(({ name, value, sort }) => {
    const sorts = seen.get(name) ?? new Map<string, Sighting>();
    const last = sorts.get(sort);
    const changed = last !== undefined && last.value !== value;
    // Each sort of job meets the same change in its own time.
    const isNew = changed && ![...sorts.values()].some((other) => other.value === value && other.changedAt > last.at);
    seen.set(name, sorts.set(sort, { value, at, changedAt: changed ? at : (last?.changedAt ?? -1) }));
    return isNew ? [{ name, from: last.value, to: value }] : [];
  });
}
