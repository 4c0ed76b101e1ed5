import { withoutDeepParts } from "./json-depth.ts";

export type JsonObject = Readonly<Record<string, unknown>>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Null for anything but the text of a JSON object. Very deep parts are dropped, which `isTooDeep` then shows. */
export function parseObject(text: string): JsonObject | null {
  try {
    const value: unknown = JSON.parse(withoutDeepParts(text));
    return isObject(value) ? value : null;
  } catch {
    return null;
  }
}

export function objectOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function objectsOf(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

export function stringOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function countOf(value: unknown): number | undefined {
  return typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : undefined;
}

/** For laying settings over defaults. */
export function withoutUnset<T extends object>(value: T): { [Key in keyof T]?: NonNullable<T[Key]> } {
  return Object.fromEntries(Object.entries(value).filter(([, item]) => item !== null && item !== undefined)) as {
    [Key in keyof T]?: NonNullable<T[Key]>;
  };
}
