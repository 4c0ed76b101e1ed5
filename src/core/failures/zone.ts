import { DAY_MS } from "../clock.ts";

/** How far a zone's clocks are ahead of UTC at an instant, in milliseconds. */
export type Zone = (instantMs: number) => number;

const FIXED = /^(?:UTC|GMT|Z)?(?:([+-])(\d\d?):?(\d\d)?)?$/i;

/** People write "PST" all year, and mean the place. */
const US_ZONES: Readonly<Record<string, string>> = {
  E: "America/New_York",
  C: "America/Chicago",
  M: "America/Denver",
  P: "America/Los_Angeles",
};

/** The zone for an IANA name, a US abbreviation or an offset; undefined if there is none. */
export function zoneOf(name: string): Zone | undefined {
  const fixedMs = fixedOffsetMs(name);
  if (fixedMs !== undefined) return () => fixedMs;
  const timeZone = (/^.[SD]?T$/.test(name) && US_ZONES[name.charAt(0)]) || name;
  try {
    const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
    return (instantMs) => fixedOffsetMs(format.format(instantMs).split(" ").at(-1) ?? "") ?? Number.NaN;
  } catch {
    // Intl has no way to ask about a name but to try it.
    return undefined;
  }
}

/**
 * When the zone's clocks show a time, given as if it were UTC. A time that daylight saving repeats has two
 * instants, earliest first; one that it skips moves forward with the clocks.
 */
export function instantsAt(wallMs: number, zone: Zone): number[] {
  const byOldOffset = wallMs - zone(wallMs - DAY_MS);
  const byNewOffset = wallMs - zone(wallMs + DAY_MS);
  const shown = [byOldOffset, byNewOffset].filter((ms) => Number.isFinite(ms) && ms + zone(ms) === wallMs);
  return shown.length > 0 ? shown : [byOldOffset];
}

function fixedOffsetMs(name: string): number | undefined {
  const match = FIXED.exec(name);
  if (!match) return undefined;
  const [, sign, hours = "0", minutes = "0"] = match;
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}
