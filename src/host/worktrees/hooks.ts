// Gives a job the person's hooks. A hook may find its helpers through its real path, so a link cannot become a copy.
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { below } from "../../core/paths.ts";
import { shellQuote } from "../../core/text.ts";
import { realPath } from "../real-path.ts";

/** A folder of the person's, and the job's that stands for it. */
interface Pair {
  original: string;
  copy: string;
}

/** The job's files must have been checked out, so that a link into the checkout can lead to the job's own version. */
export function copyHooks(hooks: Pair, checkout: Pair): void {
  const home = join(realPath(dirname(hooks.original)), basename(hooks.original));
  const top = realPath(checkout.original);

  function counterpartOf(real: string): string | null {
    const inHooks = below(home, real);
    if (inHooks !== null) return join(hooks.copy, inHooks);
    const inCheckout = below(top, real);
    if (inCheckout === null || below(".git", inCheckout) !== null) return null;
    const path = join(checkout.copy, inCheckout);
    return existsSync(path) ? path : null;
  }

  function copyEntry(original: string, copy: string): void {
    if (original.endsWith(".sample") || !existsSync(original)) return;
    const counterpart = counterpartOf(realpathSync(original));
    const stats = statSync(original);
    mkdirSync(dirname(copy), { recursive: true });
    if (counterpart !== null && counterpart !== copy) {
      symlinkSync(relative(dirname(copy), counterpart), copy);
    } else if (stats.isDirectory()) {
      for (const name of readdirSync(original)) copyEntry(join(original, name), join(copy, name));
    } else if (counterpart === null && stats.mode & 0o111) {
      // Through a link, a tool that installs its own hooks in the job would overwrite the person's file.
      writeFileSync(copy, `#!/bin/sh\nexec ${shellQuote(original)} "$@"\n`, { mode: 0o755 });
    } else {
      copyFileSync(original, copy);
    }
  }

  copyEntry(hooks.original, hooks.copy);
  mkdirSync(hooks.copy, { recursive: true });
}
