import { signal } from "@preact/signals";
import { keepToken, token } from "./token.ts";

/** Its message is for a person, and names the fix. `status` is 0 if the server did not answer. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Why the sign-in page is shown, if there is more to say than that nobody is signed in. */
export const signInProblem = signal<string | null>(null);

/** Counts the requests that were refused for lack of a right. */
export const refusals = signal(0);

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
  const response = await fetch(`api/${path}`, { method, headers, signal: stop, body: JSON.stringify(body) }).catch(
    () => {
      throw new ApiError(0, UNREACHABLE);
    },
  );
  if (response.ok) return response;
  // A late answer to an old token must not end a newer sign-in.
  if (response.status === 401 && bearer && bearer === token.value) {
    signInProblem.value ??= "Your sign-in has ended. Sign in again to go on.";
    keepToken(null);
  }
  if (response.status === 403) refusals.value += 1;
  const failure = await response.json().catch(() => null);
  const fallback = `The server answered ${response.status}. Look at the output of \`belay serve\`, then try again.`;
  throw new ApiError(response.status, failure?.error?.message ?? fallback);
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
