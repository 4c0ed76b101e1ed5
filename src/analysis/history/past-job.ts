/** One job of another orchestrator's history. */
export interface PastJob {
  lane: string;
  title: string;
  atMs: number;
  /** Null if the history does not say. */
  endedAtMs: number | null;
  /** `unknown` is a job that never ran, has not ended, or was cancelled. */
  outcome: "success" | "failure" | "unknown";
  error: string;
}
