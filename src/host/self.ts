import { join } from "node:path";

/** The folder of the `belay` command, which every bundle and the relay script stand beside. */
export function belayFolder(): string {
  return __dirname;
}

/** The command line that starts the `belay` command. */
export function belayCommand(...args: string[]): string[] {
  return [process.execPath, join(belayFolder(), "belay.cjs"), ...args];
}
