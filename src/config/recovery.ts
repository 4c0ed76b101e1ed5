import { withoutUnset } from "../core/json.ts";
import type { Check, SnapshotSettings } from "../core/policy.ts";
import { type ClassPolicies, DEFAULT_RECOVERY, type Recovery } from "../core/recovery.ts";
import type { CheckSettings, ProjectSettings, RecoverySettings } from "./schema.ts";

const DEFAULT_CHECK_TIMEOUT_MS = 600_000;
const DEFAULT_SNAPSHOT_BYTES = 2 * 1024 ** 3;
const DEFAULT_KEEP_MS = 14 * 86_400_000;

export function recoveryOf(settings: RecoverySettings, base: Recovery = DEFAULT_RECOVERY): Recovery {
  const { threshold, window, cooldown, max_cooldown, strategy, on_open } = settings;
  return {
    ...base,
    ...withoutUnset({
      threshold,
      windowMs: window,
      cooldownMs: cooldown,
      maxCooldownMs: max_cooldown,
      strategy,
      onOpen: on_open,
    }),
  };
}

export function checkOf(settings: CheckSettings, base: Recovery): Check {
  const optional = settings.optional ?? settings.on_open === "skip";
  return {
    command: settings.run,
    timeoutMs: settings.timeout ?? DEFAULT_CHECK_TIMEOUT_MS,
    optional,
    afterEdit: settings.after_edit ?? [],
    recovery: recoveryOf(settings, optional ? { ...base, onOpen: "skip" } : base),
  };
}

export function classPoliciesOf({ failures }: ProjectSettings): ClassPolicies {
  const entries = Object.entries(failures ?? {});
  return Object.fromEntries(
    entries.map(([name, each]) => [
      name,
      withoutUnset({ action: each?.action, backoffMs: each?.backoff, maxWaits: each?.max_waits }),
    ]),
  );
}

export function snapshotSettingsOf({ snapshots }: ProjectSettings, exclude: readonly string[]): SnapshotSettings {
  return {
    enabled: snapshots?.enabled ?? true,
    maxBytes: snapshots?.max_size ?? DEFAULT_SNAPSHOT_BYTES,
    keepMs: snapshots?.keep ?? DEFAULT_KEEP_MS,
    exclude,
  };
}
