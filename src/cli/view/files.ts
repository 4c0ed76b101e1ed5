import { describeKeys } from "../../core/audit/changed-keys.ts";
import type { Uncovered } from "../../core/edits.ts";
import type { FileStat } from "../../core/patch-stat.ts";
import { listOf, plural } from "../../core/text.ts";
import type { Diff } from "../../supervisor/workspace/diff.ts";
import { safe } from "./terminal.ts";

/** A file's name may hold a newline, and must not pass for two entries. */
export function pathText(path: string): string {
  return /\p{Cc}/u.test(path) ? safe(JSON.stringify(path)) : safe(path);
}

export function uncoveredLines(uncovered: readonly Uncovered[]): string[] {
  const items = uncovered.map(({ path, reason }) => `${pathText(path)} (${reason.replace("_", " ")})`);
  return items.length > 0 ? [`Not covered by snapshots: ${listOf(items, 20)}`] : [];
}

/** What a diff does not show, and how to get it. */
export function secretLines({ secret_files, redacted }: Diff): string[] {
  const lines = secret_files.map(({ path, keys }) =>
    `${pathText(path)} holds secrets, and is left out of the patch. ${describeKeys(keys)}`.trim(),
  );
  if (redacted) lines.push("The patch has [redacted] in place of a secret's value, so do not apply it as it is.");
  return lines.length > 0 ? [...lines, "For the exact patch, add --show-secrets."] : [];
}

export function statLines(files: readonly FileStat[]): string[] {
  const total = (side: "added" | "removed"): number => files.reduce((sum, file) => sum + (file[side] ?? 0), 0);
  const lines = files.map(
    ({ path, change, added, removed }) =>
      `${change.padEnd(8)} ${pathText(path)}${added === null ? "" : ` +${added} -${removed}`}`,
  );
  return [...lines, `${plural(files.length, "path")} changed, +${total("added")} -${total("removed")}`];
}
