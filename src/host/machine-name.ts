import { existsSync, mkdirSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { shortDigest } from "../core/digest.ts";
import { createFile, readIfPresent } from "./files.ts";

/**
 * The host name that this machine had when it first used this home. Jobs are stored under the name, and a laptop's
 * changes with its network. A home may be shared between machines, or copied to one, so it keeps a name for each.
 */
export function machineName(home: string): string {
  try {
    return keptName(home) ?? hostname();
  } catch {
    // A sandbox makes the home read-only. The current name is the best that is known there.
    return hostname();
  }
}

function keptName(home: string): string | null {
  const id = machineId();
  if (id === null || !existsSync(home)) return null;
  const folder = join(home, "machines");
  // Containers may all have the id of their image, but each has its own process ids.
  const file = join(folder, shortDigest(`${id} ${pidNamespace()}`));
  if (!existsSync(file)) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    createFile(file, hostname(), 0o600);
  }
  return readIfPresent(file)?.trim() || null;
}

/** Null where the system has no such thing. */
export function pidNamespace(): string | null {
  return process.platform === "linux" ? readlinkSync("/proc/self/ns/pid") : null;
}

/** An id that the system keeps apart from the machine's name. Null if it gives none. */
function machineId(): string | null {
  if (process.platform === "darwin") {
    const { spawnSync } = process.getBuiltinModule("node:child_process");
    const { stdout } = spawnSync("/usr/sbin/ioreg", ["-rd1", "-c", "IOPlatformExpertDevice"], { encoding: "utf8" });
    return /"IOPlatformUUID" = "([^"]+)"/.exec(stdout ?? "")?.[1] ?? null;
  }
  // Without systemd there may be no machine id. The boot's id lasts as long as any process does.
  return readIfPresent("/etc/machine-id")?.trim() || readIfPresent("/proc/sys/kernel/random/boot_id")?.trim() || null;
}
