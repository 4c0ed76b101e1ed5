import { DAY_MS } from "../clock.ts";
import { instantsAt, type Zone, zoneOf } from "./zone.ts";

export interface Now {
  ms: number;
  /** IANA zone for times stated without one. */
  timeZone: string;
}

/** Clients drop the seconds, so "4:30pm" read at 4:30:20 means now, not tomorrow. */
const SAME_MINUTE_MS = 60_000;

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

const EPOCH = /^(?:(?<ms>\d{13})|(?<s>\d{10}))\b/;

const MONTH = `(?:${MONTHS.join("|")})[a-z]*`;
const DAY_NAME = `(?<dayName>today|tomorrow|${WEEKDAYS.join("|")})(?:[a-z]{0,3}day|s|rs)?\\b`;
const DATES = [
  /(?<year>\d{4})-(?<month>\d\d)-(?<day>\d\d)T?/.source,
  `(?<day>\\d\\d?) (?<month>${MONTH}),? (?<year>\\d{4})`,
  `(?<month>${MONTH}) (?<day>\\d\\d?)(?:st|nd|rd|th)?\\b(?:,? (?<year>\\d{4}))?`,
];
const CLOCK =
  /(?<hour>[01]?\d|2[0-3])(?=:\d| ?[ap]m)(?::(?<minute>[0-5]\d))?(?::(?<second>\d\d(?:\.\d+)?))?(?: ?(?<half>[ap]m))?/;
const ZONE = / ?\(?(?<zone>[a-z]+\/[\w/+-]+|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|UTC|GMT|Z|[ECMP][SD]?T)\b/;
/** Every part is optional; the last form has no date. */
const FORMS = [...DATES, ""].map(
  (date) => new RegExp(`^(?:${DAY_NAME},? ?)?${date},? ?(?:at )?(?:${CLOCK.source})?(?:${ZONE.source})?`, "i"),
);

type Stated = Partial<
  Record<"dayName" | "year" | "month" | "day" | "hour" | "minute" | "second" | "half" | "zone", string>
>;

/** The instant that the text begins with, if it begins with one in a zone that is known. */
export function resetTimeMs(text: string, now: Now): number | undefined {
  const epoch = EPOCH.exec(text)?.groups;
  if (epoch) return epoch.ms ? Number(epoch.ms) : Number(epoch.s) * 1000;
  const stated: Stated | undefined = FORMS.map((form) => form.exec(text)?.groups).find(Boolean);
  if (!stated || !(stated.day || stated.dayName || stated.hour)) return undefined;
  const zone = zoneOf(stated.zone ?? now.timeZone);
  if (!zone) return undefined;
  const instants = daysMeant(stated, today(zone, now)).flatMap((dayMs) =>
    instantsAt(dayMs + timeOfDayMs(stated), zone),
  );
  return instants.find((ms) => ms > now.ms - SAME_MINUTE_MS) ?? instants.at(-1);
}

function today(zone: Zone, now: Now): number {
  return Math.floor((now.ms + zone(now.ms)) / DAY_MS) * DAY_MS;
}

/** The local midnights that the text could mean, earliest first. */
function daysMeant({ dayName, year, month, day }: Stated, todayMs: number): number[] {
  if (month) {
    const monthIndex = /^\d/.test(month) ? Number(month) - 1 : MONTHS.indexOf(month.slice(0, 3).toLowerCase());
    const inYear = (candidate: number): number => Date.UTC(candidate, monthIndex, Number(day));
    if (year) return [inYear(Number(year))];
    // The nearest, so that yesterday's date has passed rather than being a year away.
    const thisYear = new Date(todayMs).getUTCFullYear();
    return [thisYear - 1, thisYear, thisYear + 1].map(inYear).filter((ms) => Math.abs(ms - todayMs) <= 183 * DAY_MS);
  }
  const name = dayName?.toLowerCase();
  if (name === undefined) return [todayMs, todayMs + DAY_MS];
  if (name === "today") return [todayMs];
  if (name === "tomorrow") return [todayMs + DAY_MS];
  const daysAhead = (WEEKDAYS.indexOf(name) - new Date(todayMs).getUTCDay() + 7) % 7;
  return [daysAhead, daysAhead + 7].map((days) => todayMs + days * DAY_MS);
}

function timeOfDayMs({ hour = "0", minute = "0", second = "0", half }: Stated): number {
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "pm" ? 12 : 0) : Number(hour);
  return ((hours * 60 + Number(minute)) * 60 + Number(second)) * 1000;
}
