import { signal } from "@preact/signals";
import { keepToken, token } from "./token.ts";

/** Its message is for a person, and names the fix. `status` is 0 if the server did not answer. */
export class ApiError extends Error {
  readonly status: number;
  /** Nothing went wrong: there is just nothing to show. */
  readonly isEmpty: boolean;

  constructor(status: number, message: string, isEmpty = false) {
    super(message);
    this.status = status;
    this.isEmpty = isEmpty;
  }
}

/** Why the sign-in page is shown, if there is more to say than that nobody is signed in. */
export const signInProblem = signal<string | null>(null);

/** Counts the requests that were refused for lack of a right. */
export const refusals = signal(0);

/** Counts the requests that have been waiting for an answer for long. */
export const overdue = signal(0);

export const SLOW_MS = 6000;
/** After this long without even a first byte, the request is given up, so that it can be tried again. */
const GIVE_UP_MS = 120_000;

const UNREACHABLE = "Belay did not answer. Check that `belay serve` is running, then try again.";

interface Options {
  method?: "GET" | "POST" | "DELETE";
  body?: unknown;
  signal?: AbortSignal;
  /** Null sends none. */
  bearer?: string | null;
}

export async function send(path: string, options: Options = {}): Promise<Response> {
  const { method = "GET", body, signal: stop = null, bearer = token.value } = options;
  const headers = new Headers();
  if (bearer) headers.set("authorization", `Bearer ${bearer}`);
  if (body !== undefined) headers.set("content-type", "application/json");
  // Relative, so that a proxy may serve the dashboard under a path.
  const response = await fetchInTime(`api/${path}`, { method, headers, body: JSON.stringify(body) }, stop);
  if (response.ok) return response;
  // A late answer to an old token must not end a newer sign-in.
  if (response.status === 401 && bearer && bearer === token.value) {
    signInProblem.value ??= "Your sign-in has ended. Sign in again to go on.";
    keepToken(null);
  }
  if (response.status === 403) refusals.value += 1;
  const failure = await response.json().catch(() => null);
  const fallback = `The server answered ${response.status}. Look at the output of \`belay serve\`, then try again.`;
  throw new ApiError(response.status, failure?.error?.message ?? fallback, failure?.error?.empty);
}

async function fetchInTime(url: string, request: RequestInit, stop: AbortSignal | null): Promise<Response> {
  const own = new AbortController();
  const abort = (): void => own.abort();
  let isOverdue = false;
  function becomeOverdue(): void {
    isOverdue = true;
    overdue.value += 1;
  }
  const timers = [setTimeout(becomeOverdue, SLOW_MS), setTimeout(abort, GIVE_UP_MS)];
  try {
    const givenUp = new Promise<never>((_, reject) => own.signal.addEventListener("abort", reject));
    return await Promise.race([fetch(url, { ...request, signal: stop ?? own.signal }), givenUp]);
  } catch {
    throw new ApiError(
      0,
      request.method === "GET" ? UNREACHABLE : `${UNREACHABLE} It may have done this all the same.`,
    );
  } finally {
    for (const timer of timers) clearTimeout(timer);
    if (isOverdue) overdue.value -= 1;
  }
}

export async function get<Answer>(path: string, stop?: AbortSignal): Promise<Answer> {
  return (await send(path, { signal: stop })).json();
}

export async function post<Answer>(path: string, body: unknown = {}): Promise<Answer> {
  return (await send(path, { method: "POST", body })).json();
}

export type Query = Record<string, string | number | null | undefined>;

/** Empty values are left out. */
export function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([key, value]) => (value || value === 0 ? [[key, String(value)]] : []));
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export function asError(thrown: unknown): ApiError {
  return thrown instanceof ApiError ? thrown : new ApiError(0, UNREACHABLE);
}
