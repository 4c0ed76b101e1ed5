interface Outcome {
  changed_nothing: boolean;
  unchecked: boolean;
  changes: { in_follow_up?: number } | null;
}

/** What makes a job's `done` mean less than it sounds, as a sentence. Empty if nothing does. */
export function cautionOn({ changed_nothing, unchecked, changes }: Outcome): string {
  if (!changed_nothing) return unchecked ? "It ran no check." : "";
  const subject = changes?.in_follow_up === 0 ? "Its follow-up" : "It";
  return `${subject} changed nothing${unchecked ? ", and ran no check" : ""}.`;
}
