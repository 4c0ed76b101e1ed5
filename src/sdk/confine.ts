import { resolve } from "node:path";
import { BelayError } from "../core/errors.ts";
import { below } from "../core/paths.ts";
import { clip } from "../core/text.ts";
import { realPath } from "../host/real-path.ts";

/** Gives the real path that `path` leads to from `root`, existing or not. Use that, and not `path`. Throws `path_escapes`. */
export function confine(root: string, path: string): string {
  const top = realPath(resolve(root));
  const real = path.includes("\0") ? null : realPath(resolve(top, path));
  if (real !== null && below(top, real) !== null) return real;
  throw new BelayError(
    "path_escapes",
    `${JSON.stringify(clip(path, 200))} leads outside ${top}. Give a path inside it.`,
  );
}
