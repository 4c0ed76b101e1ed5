/** What changed in a `.env` file, by name only. */
export interface ChangedKeys {
  added: string[];
  changed: string[];
  removed: string[];
}

/** As in "Added DEBUG. Changed DB_PASS." Empty if no key changed. */
export function describeKeys(keys: ChangedKeys | null): string {
  const groups = { Added: keys?.added, Changed: keys?.changed, Removed: keys?.removed };
  return Object.entries(groups)
    .flatMap(([verb, names]) => (names?.length ? `${verb} ${names.join(", ")}.` : []))
    .join(" ");
}
