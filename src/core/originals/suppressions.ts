// Comments and attributes that switch a linter or a type checker off. They are settings that live in the code.
import type { Parts } from "./chunks.ts";
import { missingFrom } from "./source-text.ts";

const SUPPRESSION =
  /(?:\/\/|\/\*|#) *(?:eslint-disable|oxlint-disable|biome-ignore|@ts-(?:nocheck|ignore|expect-error)|(?:ruff: ?|flake8: ?)?noqa|(?:type|pyright): ?ignore|(?:mypy|pylint): ?(?:ignore|disable|skip)|nolint|rubocop: ?(?:disable|todo)|shellcheck disable)[^\n*]*(?:\*\/)?|#!?\[allow\([^\]\n]*\]/g;

/** Null if the job added none. `restored` is the job's code without those that it added. */
export function addedSuppressions(before: string, after: string): Parts | null {
  const [old, current] = [before, after].map((text) => (text.match(SUPPRESSION) ?? []).map((each) => each.trim()));
  const added = missingFrom(old ?? [], current ?? []);
  if (added.length === 0) return null;
  // Of two that read the same, the new one is on a line that was not there before.
  const oldLines = new Set(before.split("\n"));
  const withoutNew = (line: string): string =>
    line.replace(SUPPRESSION, (match) => (added.includes(match.trim()) ? "" : match)).trimEnd();
  const isNew = (line: string): boolean =>
    withoutNew(line) !== line.trimEnd() && (!oldLines.has(line) || withoutNew(line) === "");
  const lines = after.split("\n");
  const restored = lines.flatMap((line) => (isNew(line) ? withoutNew(line) || [] : line)).join("\n");
  return { before: "", after: added.join("\n"), restored };
}
