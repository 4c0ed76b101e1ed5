/** Why a file in a job's folder is not part of its commit. */
export const LEFT_OUT_BECAUSE = {
  copied: "copied in",
  setup: "made by the setup",
  check: "written by a check",
  cache: "dependencies or a cache",
  too_large: "over 50 MB",
  secret: "a copy of a secret file",
};

export interface LeftOut {
  /** A folder's path ends in `/`. */
  path: string;
  reason: keyof typeof LEFT_OUT_BECAUSE;
}

export function describeLeftOut({ path, reason }: LeftOut): string {
  // A name that is not UTF-8 has lone surrogates, which not every store accepts.
  return `${path.replace(/\p{Surrogate}/gu, "\ufffd")} (${LEFT_OUT_BECAUSE[reason]})`;
}
