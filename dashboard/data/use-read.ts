import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ApiError, asError, get } from "./api.ts";
import { hasReturned } from "./places.ts";
import { changes, pause } from "./stream.ts";
import { token } from "./token.ts";

const MIN_PAUSE_MS = 400;
/** A view spends at most a quarter of its time reading, so that a busy server is not kept busy by its watchers. */
const PAUSE_PER_READ_MS = 3;

export interface Read<Data> {
  /** It stays through a failed refresh. */
  data?: Data;
  error?: ApiError;
  busy: boolean;
  /** Reads again at once. */
  again(): void;
}

/** `last` is what the same key gave before. `show` puts up a part while the rest is read. */
type Reader<Data> = (signal: AbortSignal, last: Data | undefined, show: (part: Data) => void) => Promise<Data>;

const MAX_KEPT = 30;
const lists = new Map<string, unknown>();
token.subscribe(() => lists.clear());

function keep(key: string, data: unknown): void {
  lists.delete(key);
  lists.set(key, data);
  if (lists.size > MAX_KEPT) lists.delete(lists.keys().next().value as string);
}

/**
 * Reads when `key` changes and, if `live`, whenever the server says so: one read at a time, with a pause between. With
 * `isKept`, the data is there at once when the person comes back to the page.
 */
export function useReader<Data>(key: string, reader: Reader<Data>, live = true, isKept = false): Read<Data> {
  const [state, setState] = useState<Omit<Read<Data>, "again"> & { key: string }>(() => ({
    key,
    busy: true,
    data: hasReturned() ? (lists.get(key) as Data | undefined) : undefined,
  }));
  const [round, setRound] = useState(0);
  const current = state.key === key ? state : { key, busy: true };
  const latest = useRef({ reader, data: current.data });
  latest.current = { reader, data: current.data };

  useLayoutEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    let { data } = latest.current;
    let [reading, stale] = [false, false];
    function put(next: Data | undefined, busy: boolean, error?: ApiError): void {
      data = next;
      if (signal.aborted) return;
      setState({ key, data, busy, error });
      if (isKept) keep(key, data);
    }
    async function read(): Promise<void> {
      stale = true;
      if (reading) return;
      for (reading = true; stale && !signal.aborted; ) {
        stale = false;
        const startedMs = performance.now();
        await latest.current
          .reader(signal, data, (part) => put(part, true))
          .then(
            (whole) => put(whole, false),
            (thrown) => put(data, false, asError(thrown)),
          );
        await pause(Math.max(MIN_PAUSE_MS, (performance.now() - startedMs) * PAUSE_PER_READ_MS), signal);
      }
      reading = false;
    }
    // A list that is not live stays as the person left it.
    const isAsLeft = !live && round === 0 && data !== undefined;
    put(data, !isAsLeft);
    // Subscribing calls `read` at once, and again after each change.
    const unsubscribe = live ? changes.subscribe(read) : null;
    if (!live && !isAsLeft) void read();
    return () => {
      stop.abort();
      unsubscribe?.();
    };
  }, [key, round, live]);

  return { ...current, again: () => setRound((count) => count + 1) };
}

export function useRead<Data>(path: string, live = true): Read<Data> {
  return useReader(path, (signal) => get<Data>(path, signal), live, true);
}
