// Which projects a request is about.
import { BelayError } from "../core/errors.ts";
import type { JobKey } from "../core/job.ts";
import { type Person, sees } from "../supervisor/approvals/sign-in.ts";
import { type KnownProject, resolveAmong } from "../supervisor/projects.ts";
import { type Call, HttpError, orNotFound, type Served } from "./route.ts";

type Scoped = Pick<Call<unknown, unknown>, "projects" | "served">;

/** Whether this server has anything for the person. One of all projects may yet get theirs. */
export function admits({ only }: Served, person: Person): boolean {
  return only === null || sees(person, only);
}

/** Those that the person may see, or the one of them that the request names. */
export async function projectsFor(served: Served, person: Person, named?: string): Promise<KnownProject[]> {
  const visible = (await served.projects()).filter(({ name }) => sees(person, name));
  if (!named) return visible;
  const found = visible.filter(({ name }) => name === named);
  if (found.length > 0) return found;
  throw new HttpError(404, "not_found", "You have no project of that name on this server.");
}

/** The only project, or else the one in whose folder the server was started. */
export function usualProject({ projects, served }: Scoped): KnownProject | undefined {
  return projects.length === 1 ? projects[0] : projects.find(({ name }) => name === served.startedIn);
}

/** For a route that is about one project. */
export function oneProject(call: Scoped): KnownProject {
  const project = usualProject(call);
  if (project) return project;
  if (call.projects.length === 0) throw new HttpError(404, "not_found", "There is no project yet. Run a job in one.");
  throw new BelayError("bad_input", "This server has several projects. Name one with `?project=NAME`.");
}

export function projectOf({ projects }: Scoped, { project }: { project: string }): KnownProject {
  return projects.find(({ name }) => name === project) as KnownProject;
}

/** The job that the path names, in whichever project has it. */
export async function keyOf(call: Call<unknown, unknown>, name = call.id): Promise<JobKey> {
  return orNotFound(resolveAmong(call.rt, name === "last" ? [oneProject(call)] : call.projects, name));
}
