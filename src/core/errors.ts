export type ErrorCode =
  | "bad_usage"
  | "bad_config"
  | "bad_input"
  | "refused"
  | "launch_failed"
  | "disk_full"
  | "not_writable"
  | "store_unavailable"
  | "store_damaged"
  | "store_too_new"
  | "lease_lost";

/** A fault that a person can act on. Its message is one line that names the cause and the fix. */
export class BelayError extends Error {
  override readonly name = "BelayError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
