import { DAY_MS } from "../../core/clock.ts";
import type { DateOrder } from "./options.ts";

/** A date such as 01/02/2026, as each order would have it. Null where that order gives no date. */
export type EitherOrder = Record<DateOrder, number | null>;

const MONTHS = "january february march april may june july august september october november december".split(" ");
const ZONE_HOURS = new Map(
  Object.entries({ kst: 9, jst: 9, cet: 1, cest: 2, est: -5, edt: -4, cdt: -5, mst: -7, mdt: -6, pst: -8, pdt: -7 }),
);

const STANDARD = /^20\d\d-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])T(?:[01]\d|2[0-3])(?::[0-5]\d){2}(?:\.\d{3})?Z$/;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? /;
const WEEKDAY_AFTER =
  / ?(?:\(?[월화수목금토일]요일\)?|\((?:[월화수목금토일月火水木金土日]|mon|tue|wed|thu|fri|sat|sun)\))/;
/** As `date` and git print it. */
const YEAR_AFTER_CLOCK = /^([a-z]{3} \d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})\b/;
const YEAR_FIRST = /^(\d{4}|\d\d(?=[년年])) ?[-/.년年] ?(\d\d?) ?[-/.월月] ?(\d\d?)[.일日]?(.*)$/;
const COMPACT = /^((?:19|20)\d\d)(\d\d)(\d\d)(?:[t _-]?(\d\d)(\d\d)(\d\d)(z?))?$/;
const THREE_NUMBERS = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?!\d)\.?(.*)$/;
const DAY_NAME = /^(?<day>\d\d?)(?:st|nd|rd|th|\.)?[ /-](?<name>[a-z]{3,})\.?,?[ /-](?<year>\d{4}|\d\d)(?<rest>\D.*)?$/;
const NAME_DAY = /^(?<name>[a-z]{3,})\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})(?<rest>\D.*)?$/;
const CLOCK =
  /^(?:t|,? (?:at )?|[_:])(?:(오전|오후) ?)?(\d\d?)(?:[:.]|시 ?)(\d\d?)분?(?:[:. ](\d\d?)초?(?:[.,](\d+))?)? ?(?:([ap])\.?m\.?)? ?(.*)$/;
const WHOLE_HOUR = /(?<=[ 전후])(\d\d?)(?:(?= ?[ap]\.?m)|시(?! ?\d))/;
const OFFSET = /^(?:z|utc|gmt)?(?:([+-])(\d\d?)(?::?(\d\d))?(?: [a-z]{3,4})?)?(?: ?[([].*[)\]])?$/;

/** A time without a zone is UTC. `Date.parse` would take the machine's zone, and guess at other spellings. */
export function parseTime(cell: string, order?: DateOrder): number | EitherOrder | null {
  // The commonest spelling is left to `Date.parse`. Days after the 28th may not exist, which it overlooks.
  if (STANDARD.test(cell)) return Date.parse(cell);
  const text = cell
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\s+/g, " ")
    .trim()
    .replace(WEEKDAY, "")
    .replace(WEEKDAY_AFTER, "")
    .replace(YEAR_AFTER_CLOCK, "$1 $3 $2");
  const iso = YEAR_FIRST.exec(text);
  if (iso) return instant(iso[1], iso[2], iso[3], iso[4]);
  const compact = COMPACT.exec(text);
  if (compact) return instant(compact[1], compact[2], compact[3], compact[4] && ` ${compact.slice(4, 7).join(":")}`);
  if (/^\d+([.,]\d+)?$/.test(text)) return fromNumber(Number(text.replace(",", ".")));
  const numbers = THREE_NUMBERS.exec(text);
  if (numbers) return inEachOrder(numbers, order);
  const named = (DAY_NAME.exec(text) ?? NAME_DAY.exec(text))?.groups;
  if (!named) return null;
  const month = MONTHS.findIndex((each) => each.startsWith(named.name ?? "")) + 1;
  return instant(named.year, String(month), named.day, named.rest);
}

/** Whether it is only its zone, such as the ambiguous IST, that keeps a cell from being a time. */
export function hasUnknownZone(cell: string): boolean {
  const zoneless = cell.replace(/(?<=:\d\d(?:\.\d{1,9})?(?: ?[ap]m)?) [a-z][\w/]+(?=(?: \d{4})?$)/i, "");
  return zoneless !== cell && parseTime(zoneless) !== null;
}

function inEachOrder(numbers: readonly string[], order: DateOrder | undefined): number | EitherOrder | null {
  const [, first = "", mark, second, third = "", rest] = numbers;
  const dmy = third.length > 1 ? instant(third, second, first, rest) : null;
  // Hardly anybody who writes dots puts the month first, so that takes a flag.
  const mayBeMonth = mark !== "." || order === "mdy";
  const mdy = third.length > 1 && mayBeMonth ? instant(third, first, second, rest) : null;
  const ymd = first.length === 2 && third.length < 4 ? instant(first, second, third, rest) : null;
  const isPlain = ymd === null && (dmy === mdy || (!mayBeMonth && third.length === 4));
  return isPlain ? dmy : { dmy, mdy, ymd };
}

function instant(year = "", month = "", day = "", rest = ""): number | null {
  const date = new Date(Date.UTC(Number(year.length === 2 ? `20${year}` : year), Number(month) - 1, Number(day)));
  // Year 1 is how some programs write that there is no time.
  const exists = date.getUTCMonth() === Number(month) - 1 && date.getUTCDate() === Number(day) && !/^0\d{3}/.test(year);
  const sinceMidnightMs = rest === "" ? 0 : clockMs(rest);
  return exists && sinceMidnightMs !== null ? date.getTime() + sinceMidnightMs : null;
}

function clockMs(text: string): number | null {
  const [, korean, hour, minute, second = "0", fraction = "", latin, zone = ""] =
    CLOCK.exec(text.replace(WHOLE_HOUR, "$1:00")) ?? [];
  const half = korean ?? latin;
  const offsetMinutes = offsetOf(zone);
  const exists = Number(hour) <= (half ? 12 : 23) && Number(minute) < 60 && Number(second) <= 60;
  if (!exists || offsetMinutes === null) return null;
  const hours = half ? (Number(hour) % 12) + (half === "p" || half === "오후" ? 12 : 0) : Number(hour);
  const seconds = (hours * 60 + Number(minute) - offsetMinutes) * 60 + Number(second);
  return seconds * 1000 + Number(fraction.slice(0, 3).padEnd(3, "0"));
}

function offsetOf(zone: string): number | null {
  const hours = ZONE_HOURS.get(zone);
  if (hours !== undefined) return hours * 60;
  const match = OFFSET.exec(zone);
  return match && (match[1] === "-" ? -1 : 1) * (Number(match[2] ?? 0) * 60 + Number(match[3] ?? 0));
}

/** For the years 2001 to 2099 no two of these ranges overlap, so a number's size gives its unit. */
function fromNumber(value: number): number | null {
  const days = (epoch: number): number => Math.round(((value - epoch) * DAY_MS) / 1000) * 1000;
  const [spreadsheet, julian] = [days(25_569), days(2_440_587.5)];
  const readings = [spreadsheet, julian, value * 1000, value, value / 1e3, value / 1e6];
  const ms = readings.find((each) => each >= Date.UTC(2001, 0) && each < Date.UTC(2100, 0));
  return ms === undefined ? null : Math.round(ms);
}
