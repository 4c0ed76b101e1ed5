import { shortDigest } from "../digest.ts";
import { memoize } from "../memoize.ts";
import { clip } from "../text.ts";

const MAX_READ_CHARS = 4000;
const MAX_SHOWN_CHARS = 60;

const AGAIN =
  "re-?try|retried|retrying|re-?run|resubmit(?:ted)?|re-?queued?|redo|attempt|fallback|재시도|재실행|재요청|再試行|リトライ|重试|повтор";
const COUNT = String.raw`[\s#]*\p{Nd}*(?:\s*(?:/|of)\s*\p{Nd}+)?`;
/** Marks of a retry in a title: `[retry 2]` anywhere, `- retry` at the end, or `retry:` or `retry 2` at the start. */
const RETRY = new RegExp(
  String.raw`[:|–—-]\s*(?:${AGAIN})${COUNT}\s*$|[[(【]\s*(?:auto.?|\d+(?:st|nd|rd|th) )?(?:${AGAIN})[^\])】]{0,30}[\])】]|^(?:\s*(?:auto.?)?(?:re(?=:)|${AGAIN})(?:${COUNT}\s*[:|–—-]|[\s#]*\p{Nd}+))+`,
  "gu",
);
const IDS =
  /\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?<![a-z\d])(?=[a-z]{0,64}\d)(?:[0-9a-f]{6,}|(?=(?:[a-z]{0,64}\d){2})[a-z\d]{8,})(?![a-z\d])/g;
const TIMES =
  /(?<=\d)t(?=\d)|(?<=\d)\s?(?:st|nd|rd|th|z|[ap]\.?m)(?!\p{L})|[월화수목금토일]요일|[月火水木金土日]曜日?|(?:星期|周)[一二三四五六日天]|\([월화수목금토일月火水木金土日]\)|오[전후]|午[前後]|[上下]午|[〇零一二三四五六七八九十]{1,4}(?=[年月日])/gu;
const ENGLISH =
  /^(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?|(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?)$/;

/** Languages whose dates spell out months or days, by the script that gives them away. */
const LANGUAGES: readonly [RegExp, readonly string[]][] = [
  [
    /\b\d\d?\.? (de )?\p{Script=Latin}{3,}|\p{Script=Latin},? \d\d?[./]\d/u,
    ["de", "fr", "es", "pt", "it", "nl", "pl", "tr"],
  ],
  [/\p{Script=Cyrillic}/u, ["ru", "uk"]],
  [/\p{Script=Greek}/u, ["el"]],
  [/\p{Script=Arabic}/u, ["ar"]],
  [/\p{Script=Hebrew}/u, ["he"]],
  [/\p{Script=Devanagari}/u, ["hi"]],
  [/\p{Script=Thai}/u, ["th"]],
];

const calendarWords = memoize((language: string): Set<string> => {
  const format = new Intl.DateTimeFormat(language, { dateStyle: "full", timeZone: "UTC" });
  // Thirteen steps of 29 days visit every month and every weekday.
  const parts = Array.from({ length: 13 }, (_, step) => format.formatToParts(step * 29 * 86_400_000)).flat();
  return new Set(
    parts.filter(({ type }) => type === "month" || type === "weekday").flatMap(({ value }) => wordsOf(fold(value))),
  );
});

/** What the titles of one recurring task have in common: their words, without dates, ids, counters or retry marks. */
export function titleFamily(title: string): string {
  const text = fold(title.slice(0, MAX_READ_CHARS));
  const languages = LANGUAGES.flatMap(([sign, names]) => (sign.test(text) ? names : []));
  const isDate = (word: string): boolean =>
    ENGLISH.test(word) || languages.some((each) => calendarWords(each).has(word));
  return shorten(
    wordsOf(text.replace(RETRY, " ").replace(TIMES, " ").replace(IDS, " ")).filter((word) => !isDate(word)),
  );
}

/** What repeats of one failure have in common: their words, without counts, timings, ids or temporary paths. */
export function failureSignature(text: string): string {
  return shorten(
    wordsOf(
      fold(text.slice(0, MAX_READ_CHARS))
        .replace(/\/(tmp|var\/folders)\/\S+/g, " ")
        .replace(IDS, " ")
        .replace(/(?<=\d) ?(ms|s|m|h)\b/g, " "),
    ),
  );
}

function fold(text: string): string {
  return text.normalize("NFKC").toLowerCase();
}

function wordsOf(text: string): string[] {
  return text.match(/[\p{L}\p{M}]+|\p{Extended_Pictographic}/gu) ?? [];
}

/** Short enough to read in a table, yet different for texts that differ only near their end. */
function shorten(words: readonly string[]): string {
  const text = words.join(" ") || "untitled";
  return text.length <= MAX_SHOWN_CHARS ? text : `${clip(text, MAX_SHOWN_CHARS - 8)}${shortDigest(text).slice(0, 8)}`;
}
