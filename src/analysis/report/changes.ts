import type { JobFacts } from "./facts.ts";
import { groupBy } from "./lists.ts";
import type { PolicyChange } from "./report.ts";
import { type FrozenPolicy, NONE } from "./settings.ts";
import { iso } from "./words.ts";

/** `--no-fallback` freezes the same policy as a lane with no fallback, which is believed only of so many jobs in a row. */
const MIN_WITHOUT_FALLBACK = 5;

type Setting = PolicyChange["settings"][number];
type Governed = JobFacts & { policy: FrozenPolicy };

/** The jobs sent to one lane, wherever they ended, and the places among them at which its policy changed. */
export interface PolicyHistory {
  jobs: readonly JobFacts[];
  changes: { index: number; change: PolicyChange }[];
}

export function policyHistories(all: readonly JobFacts[]): PolicyHistory[] {
  const governed = all.filter((job): job is Governed => job.policy !== null);
  return [...groupBy(governed, ({ policy }) => JSON.stringify([policy.lane, policy.ref])).values()].map((jobs) => {
    const fallbacks = fallbackChanges(jobs);
    const changes = jobs.flatMap((job, index) => {
      const fallback = fallbacks.get(job);
      const settings = [...differences(jobs[index - 1]?.policy, job.policy), ...(fallback ? [fallback] : [])];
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

/** By the first job to show each. */
function fallbackChanges(jobs: readonly Governed[]): Map<Governed, Setting> {
  const seen = [...groupBy(jobs, ({ policy }) => policy.sort).values()].flatMap((sort) => {
    const believed = runsOf(sort).filter(
      (run) => run[0].policy.fallback !== NONE || run.length >= MIN_WITHOUT_FALLBACK,
    );
    return believed.flatMap(([job], index) => {
      const [from, to] = [believed[index - 1]?.[0].policy.fallback, job.policy.fallback];
      return from === undefined || from === to ? [] : [{ job, setting: { name: "fallback", from, to } }];
    });
  });
  seen.sort((a, b) => a.job.ordinal - b.job.ordinal);
  // Each sort of job meets the same change in its own time.
  const first = seen.filter(({ setting }, index) => setting.to !== seen[index - 1]?.setting.to);
  return new Map(first.map(({ job, setting }) => [job, setting]));
}

function runsOf(jobs: readonly Governed[]): [Governed, ...Governed[]][] {
  const runs: [Governed, ...Governed[]][] = [];
  for (const job of jobs) {
    const run = runs.at(-1);
    if (run?.[0].policy.fallback === job.policy.fallback) run.push(job);
    else runs.push([job]);
  }
  return runs;
}
