import { countOf, isObject, type JsonObject, objectOf, stringOf } from "../json.ts";
import type { FailureReport } from "./classify.ts";

const MAX_CAUSES = 5;

/** Reads a thrown value as HTTP clients and model SDKs shape theirs, or a `Response`, with its chain of causes. */
export function reportOfThrown(thrown: unknown, nowMs: number): FailureReport {
  const errors: JsonObject[] = [];
  for (let each = thrown; isObject(each) && errors.length < MAX_CAUSES; each = each.cause) errors.push(each);
  const chain = errors.flatMap((each) => [each, objectOf(each.response)]);
  const first = <T>(read: (each: JsonObject) => T | undefined): T | undefined =>
    chain.map(read).find((value) => value !== undefined);
  const status = first((each) => countOf(each.status) ?? countOf(each.statusCode));
  const header = (name: string): string | undefined =>
    first((each) => headerOf(each.headers ?? each.responseHeaders, name));
  const words = chain.flatMap((each) => stringOf(each.message) || stringOf(each.statusText) || []);
  return {
    text: [...new Set(words)].join(": ") || (status ? `HTTP ${status}` : String(thrown)),
    status,
    code: first((each) => (each.name === "TimeoutError" ? "ETIMEDOUT" : stringOf(each.code))),
    retryAfterS: delayOf(header("retry-after-ms"), 1000, nowMs) ?? delayOf(header("retry-after"), 1, nowMs),
  };
}

function headerOf(headers: unknown, name: string): string | undefined {
  const { get } = objectOf(headers);
  if (typeof get === "function") return stringOf(get.call(headers, name));
  return stringOf(Object.entries(objectOf(headers)).find(([key]) => key.toLowerCase() === name)?.[1]);
}

/** The header holds a number, or a date. */
function delayOf(header: string | undefined, perSecond: number, nowMs: number): number | undefined {
  if (!header) return undefined;
  const seconds = /^[\d.]+$/.test(header) ? Number(header) / perSecond : (Date.parse(header) - nowMs) / 1000;
  return Number.isFinite(seconds) ? Math.max(0, seconds) : undefined;
}
