const MAX_REMEMBERED = 50_000;

/** A cache's `set`, bounded because a history may hold any number of different titles. */
export function remember<Value>(known: Map<string, Value>, key: string, value: Value): Value {
  if (known.size >= MAX_REMEMBERED) known.clear();
  known.set(key, value);
  return value;
}
