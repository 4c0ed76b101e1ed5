import picomatch from "picomatch";
import { memoize } from "./memoize.ts";

const matcherFor = memoize((glob: string) => picomatch(glob, { dot: true }));

export function matchesGlob(glob: string, text: string): boolean {
  return glob !== "" && matcherFor(glob)(text);
}
