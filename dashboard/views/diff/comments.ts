import { clip } from "../../../src/core/text.ts";
import { latestDraft, useDraft } from "../../data/drafts.ts";
import type { Job } from "../../data/types.ts";

const QUOTED_CHARS = 160;

/** A person's remark on one line of a diff. */
export interface LineComment {
  path: string;
  /** The library's key for the line. */
  key: string;
  line: number;
  isRemoved: boolean;
  /** The line as they saw it. If the diff has another there now, the comment is not shown beside it. */
  quoted: string;
  text: string;
}

export function useComments(job: Job): [readonly LineComment[], (comments: readonly LineComment[]) => void] {
  return useDraft<readonly LineComment[]>(`comments ${job.id}`, []);
}

export function unsentComments(job: { id: string }): readonly LineComment[] {
  return latestDraft<readonly LineComment[]>(`comments ${job.id}`, []);
}

export function isSameLine(one: LineComment, other: LineComment): boolean {
  return one.path === other.path && one.key === other.key && one.quoted === other.quoted;
}

export function placeOf({ path, line, isRemoved }: LineComment): string {
  return `${path}:${line}${isRemoved ? " (a line that you removed)" : ""}`;
}

/** The one message that carries them all. */
export function messageOf(comments: readonly LineComment[], words: string): string {
  const parts = comments
    .filter(({ text }) => text.trim())
    .map((each) => `${placeOf(each)}\n> ${clip(each.quoted.trim(), QUOTED_CHARS)}\n${each.text.trim()}`);
  const opening = parts.length > 0 ? "A reviewer has commented on your changes. Address each comment." : "";
  return [opening, words.trim(), ...parts].filter(Boolean).join("\n\n");
}
