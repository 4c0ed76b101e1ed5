// The reason of a job that was cancelled after its supervisor had gone.

const MAY_STILL_RUN = "Its processes may still be running";

/** What is known of an attempt's processes, after the search for them. */
interface ProcessSearch {
  /** The host that they ran on, if they could not be looked for from here. */
  unreachedHost: string | null;
  survivors: readonly number[];
}

export function cancelReason(by: string, { unreachedHost, survivors }: ProcessSearch): string {
  const cancelled = `Cancelled by ${by}.`;
  if (survivors.length > 0)
    return `${cancelled} ${MAY_STILL_RUN}: ${survivors.join(", ")} could not be stopped. End them by hand.`;
  if (unreachedHost === null) return cancelled;
  const fix = "End them there by hand, or start a worker of the fleet there, which does so.";
  return `${cancelled} ${MAY_STILL_RUN} on ${unreachedHost}, where Belay did not answer. ${fix}`;
}

/** The part of a reason that warns of processes left running, or null if there are none. */
export function leftoverWarning(reason: string | null): string | null {
  return reason?.includes(MAY_STILL_RUN) ? reason.slice(reason.indexOf(MAY_STILL_RUN)) : null;
}
