import { type Now, resetTimeMs } from "./reset-time.ts";

/** The longest form of a delay or a time, with room to spare. */
const VALUE_CHARS = 80;

/** Phrases that a delay or a time follows, the most exact first. A bare number is in the given unit, if any. */
const CUES: readonly { pattern: RegExp; unitMs?: number }[] = [
  { pattern: /\bretry[-_]?(?:after|delay)[-_]?ms["']? ?[:=] ?["']?/gi, unitMs: 1 },
  { pattern: /\bretry[-_]?(?:after|delay)(?:_?seconds)?["']? ?(?:[:=]|\{ seconds:) ?["']?/gi, unitMs: 1000 },
  { pattern: /(?:\bresets?_?(?:in|after)_?seconds|ResetDelay)["']? ?[:=] ?["']?/gi, unitMs: 1000 },
  // "Connection reset after 30s" tells what happened, not when to come back.
  { pattern: /(?<!connection (?:was )?)\bresets?:? (?:(?:in|after|at|on):? )?(?:about |~)?/gi },
  {
    pattern: /\b(?:try again|retry|available again|regain access|wait):? (?:(?:in|after|at|on|for):? )?(?:about |~)?/gi,
  },
  { pattern: /\b(?:limited|blocked|wait) until /gi },
  { pattern: /(?:\bresets?_?at|ResetTimeStamp|-reset(?:-requests|-tokens)?)["']? ?[:=] ?["']?/gi, unitMs: 1000 },
  { pattern: /\blimit reached ?\|/gi },
  // The client's own backoff matters only when the provider gave none.
  { pattern: /\bretrying (?:in|after) /gi },
];

const UNITS: readonly [name: RegExp, ms: number][] = [
  [/^(?:ms|millisecond)s?$/i, 1],
  [/^(?:s|sec|second)s?$/i, 1000],
  [/^(?:m|min|minute)s?$/i, 60_000],
  [/^(?:h|hr|hour)s?$/i, 3_600_000],
  [/^(?:d|day)s?$/i, 86_400_000],
  [/^(?:w|week)s?$/i, 604_800_000],
];

const DURATION_PART = /(\d+(?:\.\d+)?|(?:less than )?an? |one ) ?([a-z]+),? ?(?:and )?/giy;

/** The seconds that a one-line text says to wait; negative if it names a time that has passed. */
export function statedDelayS(text: string, now: Now): number | undefined {
  for (const { pattern, unitMs } of CUES) {
    for (const cue of text.matchAll(pattern)) {
      const start = cue.index + cue[0].length;
      const delayMs = delayMsOf(text.slice(start, start + VALUE_CHARS), unitMs, now);
      if (delayMs !== undefined) return Math.round(delayMs) / 1000;
    }
  }
  return undefined;
}

function delayMsOf(value: string, unitMs: number | undefined, now: Now): number | undefined {
  const resetMs = resetTimeMs(value, now);
  if (resetMs !== undefined) return resetMs - now.ms;
  const count = /^-?\d+(?:\.\d+)?/.exec(value);
  return durationMs(value) ?? (count && unitMs ? Number(count[0]) * unitMs : undefined);
}

function durationMs(value: string): number | undefined {
  let totalMs: number | undefined;
  for (const [, count = "", unit = ""] of value.matchAll(DURATION_PART)) {
    const unitMs = UNITS.find(([name]) => name.test(unit))?.[1];
    if (!unitMs) break;
    totalMs = (totalMs ?? 0) + (/^\d/.test(count) ? Number(count) : 1) * unitMs;
  }
  return totalMs;
}
