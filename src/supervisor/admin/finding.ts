/** What one of the doctor's checks found. */
export interface CheckFinding {
  /** `warn`: something is missing or untested. `fail`: something is set up, but does not work. */
  status: "ok" | "warn" | "fail";
  detail: string;
  fix: string | null;
}

export function ok(detail: string): CheckFinding {
  return { status: "ok", detail, fix: null };
}
