import { memoize } from "../../core/memoize.ts";
import type { HistoryOptions } from "./options.ts";
import type { PastJob } from "./past-job.ts";
import { keyOf } from "./table.ts";

type Outcome = PastJob["outcome"];

const WORDS: Record<Outcome, string> = {
  success: "done success succeeded successful complete completed finished ok pass passed 성공 완료",
  failure: "failed failure fail error errored crashed dead timeout timed_out 실패 오류",
  unknown: `queued pending new created scheduled delayed held waiting blocked assigned dispatched started running active
    in_progress processing retrying paused cancelled canceled aborted skipped dropped refused rejected expired unknown
    대기 진행중 취소`,
};

const EMOJI = /\p{So}|\p{Extended_Pictographic}|\p{Emoji_Modifier}|\p{Variation_Selector}/gu;

/** Gives undefined for a word of unknown meaning. */
export function statusReader({ statuses = [] }: HistoryOptions): (word: string) => Outcome | undefined {
  const usual = Object.entries(WORDS).flatMap(([outcome, words]) =>
    words.split(/\s+/).map((word) => [word, outcome as Outcome] as const),
  );
  const known = new Map([...usual, ...statuses].map(([word, outcome]) => [keyOf(word), outcome]));
  return memoize((word) => known.get(keyOf(word)) ?? known.get(keyOf(word.replace(EMOJI, ""))));
}
