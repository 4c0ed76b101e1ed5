import type { Secrets } from "./redact.ts";

const HUNK_HEADER = /^(@@ .*? @@)(.*)$/s;

/** Hides known values in the content of a unified diff. Its headers and its count of lines stay, so it is still a patch. */
export function redactPatch(patch: string, secrets: Secrets): { patch: string; redacted: boolean } {
  let isInHunk = false;
  let redacted = false;
  const lines = patch.split("\n").map((line) => {
    if (line.startsWith("diff --git ")) isInHunk = false;
    const [, range, excerpt = ""] = HUNK_HEADER.exec(line) ?? [];
    if (range) {
      isInHunk = true;
      // Git cuts the excerpt after the range, perhaps in the middle of a secret. The patch applies without it.
      return secrets.foundIn(`${excerpt}…`).length > 0 ? range : line;
    }
    if (!isInHunk) return line;
    const shown = line.slice(0, 1) + secrets.redactValues(line.slice(1));
    redacted ||= shown !== line;
    return shown;
  });
  return { patch: lines.join("\n"), redacted };
}
