import { formatDuration } from "../../src/core/text.ts";
import { useNow } from "../data/use-now.ts";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export function clockText(at: string | number): string {
  return CLOCK.format(new Date(at));
}

export function dayText(at: string | number): string {
  return DAY.format(new Date(at));
}

export function Clock({ at, day = false }: { at: string; day?: boolean }) {
  return (
    <time dateTime={at} title={at}>
      {day && `${dayText(at)} `}
      {clockText(at)}
    </time>
  );
}

export function Ago({ at }: { at: string }) {
  const ms = useNow(20_000) - Date.parse(at);
  return (
    <time dateTime={at} title={`${dayText(at)} ${clockText(at)}`}>
      {ms < 60_000 ? "just now" : `${/^\d+\D/.exec(formatDuration(ms))?.[0]} ago`}
    </time>
  );
}
