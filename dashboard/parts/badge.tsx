import type { ComponentChildren } from "preact";
import type { Tone } from "../../src/core/audit/wording.ts";
import type { Grade, Job, JobState } from "../data/types.ts";

export type { Tone };

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export const STATE_TONES: Record<JobState, Tone> = {
  queued: "quiet",
  running: "info",
  waiting: "warn",
  blocked: "warn",
  done: "good",
  failed: "bad",
  dropped: "bad",
  cancelled: "quiet",
};

export function StateBadge({ job }: { job: Job }) {
  return <Badge tone={job.orphaned ? "bad" : STATE_TONES[job.state]}>{job.orphaned ? "orphaned" : job.state}</Badge>;
}

const GRADES: Record<Grade, [Tone, string]> = {
  R0: ["quiet", "reversible"],
  R1: ["warn", "recoverable"],
  R2: ["bad", "irreversible"],
};

export function GradeBadge({ grade }: { grade: Grade }) {
  const [tone, words] = GRADES[grade];
  return <Badge tone={tone}>{`${grade} · ${words}`}</Badge>;
}
