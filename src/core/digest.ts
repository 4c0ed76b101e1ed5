import { hash } from "node:crypto";

/** JSON with sorted keys, so that equal values have equal text however they were built or stored. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    item !== null && typeof item === "object" && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item,
  );
}

export function sha256(text: string): string {
  return hash("sha256", text);
}

/** For telling a few dozen values apart, where a collision does little harm and the digest is stored on every call. */
export function shortDigest(text: string): string {
  return sha256(text).slice(0, 12);
}
