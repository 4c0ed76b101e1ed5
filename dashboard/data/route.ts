import { signal } from "@preact/signals";
import { type Query, withQuery } from "./api.ts";
import { notePlace } from "./places.ts";
import { redeemLink } from "./session.ts";

export interface Route {
  path: string;
  query: Record<string, string>;
}

export const route = signal<Route>({ path: "/", query: {} });

export function href(path: string, query: Query = {}): string {
  return `#${withQuery(path, query)}`;
}

/** Changes filters without adding a step to the browser's history. */
export function setQuery(change: Query): void {
  history.replaceState(history.state, "", href(route.value.path, { ...route.value.query, ...change }));
  readAddress();
}

export function readAddress(): void {
  const [, path = "", search = ""] = /^#?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  const code = /^\/sign-in\/(.+)/.exec(path)?.[1];
  if (!code) {
    notePlace();
    route.value = { path: path || "/", query: Object.fromEntries(new URLSearchParams(search)) };
    return;
  }
  // The code leaves the address and the history, for the page that was asked for before it.
  history.replaceState(null, "", href(route.value.path, route.value.query));
  void redeemLink(code);
}
