import { join } from "node:path";

/** The command line that starts the `belay` command, which every bundle stands beside. */
export function belayCommand(...args: string[]): string[] {
  return [process.execPath, join(__dirname, "belay.cjs"), ...args];
}
