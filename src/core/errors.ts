export type ErrorCode =
  | "bad_usage"
  | "bad_config"
  | "bad_input"
  | "refused"
  | "launch_failed"
  | "git_failed"
  | "tmux_failed"
  | "disk_full"
  | "not_writable"
  | "store_unavailable"
  | "store_damaged"
  | "store_too_new"
  | "snapshot_damaged"
  | "snapshot_full"
  | "snapshot_failed"
  | "lease_lost"
  | "approval_pending"
  | "denied"
  | "effect_conflict"
  | "effect_unknown"
  | "job_stopped"
  | "needs_review"
  | "path_escapes";

/** A fault that a person can act on. Its message is one line that names the cause and the fix. */
export class BelayError extends Error {
  override readonly name = "BelayError";
  readonly code: ErrorCode;

  /** With `approval_pending`: the id to give to `belay approve`. */
  readonly request: string | undefined;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown; request?: string | undefined }) {
    super(message, options);
    this.code = code;
    this.request = options?.request;
  }
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Puts the file system's everyday refusals into words. Anything else is returned as it is. */
export function explainSystemError(error: unknown): unknown {
  const path = error instanceof Error && "path" in error ? String(error.path) : "a file";
  if (hasCode(error, "ENOSPC", "EDQUOT", "EFBIG")) {
    return new BelayError("disk_full", `Cannot write ${path}: the disk is full. Free some space and try again.`, {
      cause: error,
    });
  }
  if (hasCode(error, "EACCES", "EPERM", "EROFS")) {
    return new BelayError("not_writable", `No permission to use ${path}. Check its owner and mode.`, { cause: error });
  }
  return error;
}

export function unreadable(file: string, cause: unknown): BelayError {
  return new BelayError("bad_input", `Cannot read ${file}: ${whyUnreadable(cause)}. Check the path and the file.`, {
    cause,
  });
}

function whyUnreadable(cause: unknown): string {
  if (hasCode(cause, "ENOENT")) return "there is no such file";
  if (hasCode(cause, "EISDIR")) return "it is a folder";
  return messageOf(cause);
}

export function isSnapshotFault(error: unknown): error is BelayError {
  return error instanceof BelayError && error.code.startsWith("snapshot_");
}

/** What was asked about does not exist, and nothing has gone wrong. A command still exits with an error. */
export class NothingThere extends BelayError {
  constructor(message: string) {
    super("bad_usage", message);
  }
}
