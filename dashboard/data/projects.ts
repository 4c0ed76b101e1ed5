import { signal } from "@preact/signals";
import { withQuery } from "./api.ts";
import { route } from "./route.ts";
import { me } from "./session.ts";

/** The names of the projects that this sign-in sees. */
export const projects = signal<readonly string[]>([]);

/** The project that the lists are narrowed to. A job's page has no filter, so there it is that of the last list. */
export const filter = signal<string | undefined>(undefined);

export function isList(path: string): boolean {
  return !/^\/\w+\/./.test(path);
}

route.subscribe(({ path, query }) => {
  if (isList(path)) filter.value = query.project;
});

/** For a view that shows one project at a time. Undefined while there is none. */
export function shownProject(): string | undefined {
  return filter.value ?? (me.value?.project || projects.value[0]);
}

/** A project's last folder, or as much of its path as tells it from the others. */
export function shortName(name: string): string {
  const others = projects.value.filter((other) => other !== name);
  const parts = name.split("/");
  const ends = parts.map((_, index) => parts.slice(-index - 1).join("/"));
  return ends.find((end) => end && !others.some((other) => `/${other}`.endsWith(`/${end}`))) ?? name;
}

/** The path of a request about something in this project. */
export function within({ project }: { project: string }, path: string): string {
  return withQuery(path, { project });
}
