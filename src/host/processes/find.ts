import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import type { Env } from "../../core/machine.ts";

export function findProgram(name: string, { PATH = "/usr/bin:/bin" }: Env, cwd: string): string | undefined {
  const candidates = name.includes("/")
    ? [resolve(cwd, name)]
    : PATH.split(delimiter).map((folder) => resolve(cwd, folder, name));
  return candidates.find((each) => existsSync(each));
}
