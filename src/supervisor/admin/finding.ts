/** What one of the doctor's checks found. */
export interface Result {
  /** `warn` is something missing or unproven. `fail` is something set up that does not work. */
  status: "ok" | "warn" | "fail";
  detail: string;
  fix: string | null;
}

export function ok(detail: string): Result {
  return { status: "ok", detail, fix: null };
}
