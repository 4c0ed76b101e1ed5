import type { Env } from "../../core/machine.ts";
import { findProgram } from "../processes/find.ts";
import { runBriefly } from "../processes/run.ts";
import { bubblewrapWords, type SandboxSupport } from "./bubblewrap.ts";
import { outerWords } from "./namespaces.ts";

export const NOT_INSTALLED = "bubblewrap is not installed";
export const NO_UTIL_LINUX = "nsenter or mount is not installed";

/** Starts a sandbox within another, with every kind of option that jobs get, so that what passes here works for a job. */
export async function probeSandbox(env: Env): Promise<SandboxSupport> {
  const without = (problem: string): SandboxSupport => ({ problem, setsModes: false });
  if (process.platform !== "linux") return without("there is none for this system");
  const help = await runBriefly(["bwrap", "--help"], { env });
  if (!help) return without(NOT_INSTALLED);
  if (!["nsenter", "mount"].every((name) => findProgram(name, env, "/"))) return without(NO_UTIL_LINUX);
  const support = { problem: null, setsModes: help.stdout.includes("--perms") };
  const mounts = [
    { path: "/", kind: "read" },
    // bubblewrap makes these folders itself, so they exist on every machine.
    { path: "/dev/shm", kind: "private" },
    { path: "/dev/shm", kind: "hide" },
  ] as const;
  const inner = bubblewrapWords({ mounts, isNested: true, isReadOnly: false, cutsNetwork: false }, support, env);
  const ran = await runBriefly([...outerWords(true, env), ...inner, "/bin/sh", "-c", ":"], { env });
  return ran?.ok ? support : without(`bubblewrap cannot run here: ${ran?.stderr}`);
}
