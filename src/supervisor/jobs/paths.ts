import { join } from "node:path";
import type { Job } from "../../core/job.ts";

export function viewFile({ id, policy }: Job, name: "brief.md" | "result.md" | "HANDOFF.md"): string {
  return join(policy.jobsDir, id, name);
}
