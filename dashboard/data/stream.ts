import { signal } from "@preact/signals";
import { send } from "./api.ts";

/** Two missed pings, and a little. */
const SILENCE_MS = 35_000;
const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 15_000;
const HIDDEN_POLL_MS = 20_000;

export const connection = signal<"connecting" | "live" | "lost">("connecting");
/** Counts the reasons to read again. */
export const changes = signal(0);
const retries = signal(0);

export function refresh(): void {
  changes.value += 1;
}

export function reconnect(): void {
  retries.value += 1;
}

/** Follows the server's events until the function that it gives is called. */
export function followEvents(): () => void {
  let current = new AbortController();
  function restart(): void {
    current.abort();
    current = new AbortController();
    // A browser allows six connections to a server, so tabs that notifications opened must not each keep one.
    void (document.hidden ? poll : stayConnected)(current.signal);
  }
  // Subscribing calls `restart` at once, which makes the first connection.
  const unsubscribe = retries.subscribe(restart);
  document.addEventListener("visibilitychange", restart);
  addEventListener("online", restart);
  return () => {
    current.abort();
    unsubscribe();
    document.removeEventListener("visibilitychange", restart);
    removeEventListener("online", restart);
    connection.value = "connecting";
  };
}

async function poll(stop: AbortSignal): Promise<void> {
  while (await pause(HIDDEN_POLL_MS, stop)) refresh();
}

async function stayConnected(stop: AbortSignal): Promise<void> {
  let waitMs = FIRST_RETRY_MS;
  do {
    await listen(stop).catch(() => {});
    if (stop.aborted) return;
    waitMs = connection.value === "live" ? FIRST_RETRY_MS : Math.min(waitMs * 2, LAST_RETRY_MS);
    connection.value = "lost";
  } while (await pause(waitMs, stop));
}

/** With `fetch`, since an `EventSource` cannot send the token. */
async function listen(outer: AbortSignal): Promise<void> {
  const own = new AbortController();
  const end = (): void => own.abort();
  let silence = setTimeout(end, SILENCE_MS);
  outer.addEventListener("abort", end);
  try {
    const { body } = await send("events", { signal: own.signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let unread = "";
    for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
      clearTimeout(silence);
      silence = setTimeout(end, SILENCE_MS);
      connection.value = "live";
      const lines = (unread + chunk.value).split("\n");
      unread = lines.pop() ?? "";
      if (lines.some((line) => /^event: ?change\s*$/.test(line))) refresh();
    }
  } finally {
    clearTimeout(silence);
    outer.removeEventListener("abort", end);
  }
}

/** False if it was cut short. */
export function pause(ms: number, stop: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(end, stop.aborted ? 0 : ms);
    function end(): void {
      clearTimeout(timer);
      stop.removeEventListener("abort", end);
      resolve(!stop.aborted);
    }
    stop.addEventListener("abort", end);
  });
}
