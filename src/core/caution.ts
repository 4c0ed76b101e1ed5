/** What makes a job's `done` mean less than it sounds, as a sentence. Empty if nothing does. */
export function cautionOn(job: { changed_nothing: boolean; unchecked: boolean }): string {
  if (job.changed_nothing) return job.unchecked ? "It changed nothing, and ran no check." : "It changed nothing.";
  return job.unchecked ? "It ran no check." : "";
}
