// Every project in the store, and where each is on this machine.
import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { isTooWide, locateProject, PROJECT_FILE, type Project } from "../config/project.ts";
import { BelayError, hasCode } from "../core/errors.ts";
import type { JobKey } from "../core/job.ts";
import { ORIGIN_FILE } from "../core/origin.ts";
import { projectNames, recentRoots } from "../store/projects.ts";
import { resolveJob } from "./find-job.ts";
import type { Runtime } from "./runtime.ts";

const NAMES_MS = 1000;
const ROOTS_MS = 30_000;

export interface KnownProject extends Project {
  /** False if its folder is gone, or on another host. Its jobs can then be read, and not run. */
  isHere: boolean;
}

/** For a process that asks again and again. */
export class ProjectList {
  readonly #rt: Runtime;
  readonly #current: Project | null;
  readonly #found = new Map<string, { project: KnownProject; atMs: number }>();
  #list: { projects: Promise<KnownProject[]>; atMs: number } | null = null;

  /** `current` is the project of the working folder. It is listed even before its first job, if it looks like one. */
  constructor(rt: Runtime, current: Project) {
    const { root } = current;
    const isProject = [PROJECT_FILE, ".git"].some((name) => existsSync(join(root, name)));
    this.#rt = rt;
    this.#current = isProject && !isTooWide(root, join(root, "any")) ? current : null;
  }

  /** Sorted by name. */
  get(): Promise<KnownProject[]> {
    const nowMs = this.#rt.clock.nowMs();
    if (!this.#list || Math.abs(nowMs - this.#list.atMs) >= NAMES_MS)
      this.#list = { projects: this.#read(), atMs: nowMs };
    return this.#list.projects;
  }

  async #read(): Promise<KnownProject[]> {
    const stored = await this.#rt.store.read(projectNames);
    const names = [...new Set([...stored, ...(this.#current ? [this.#current.name] : [])])].sort();
    const projects: KnownProject[] = [];
    for (const name of names) projects.push(await this.#named(name));
    return projects;
  }

  async #named(name: string): Promise<KnownProject> {
    if (name === this.#current?.name) return { ...this.#current, isHere: true };
    const nowMs = this.#rt.clock.nowMs();
    const known = this.#found.get(name);
    if (known && Math.abs(nowMs - known.atMs) < ROOTS_MS) return known.project;
    const project = await locate(this.#rt, name, known?.project.root);
    this.#found.set(name, { project, atMs: nowMs });
    return project;
  }
}

async function locate(rt: Runtime, name: string, last: string | undefined): Promise<KnownProject> {
  for (const root of [...(isAbsolute(name) ? [name] : []), ...(last ? [last] : [])])
    if (await isRootOf(name, root)) return { name, root, isHere: true };
  const roots = await rt.store.read((tx) => recentRoots(tx, name, rt.host));
  for (const root of roots) if (await isRootOf(name, root)) return { name, root, isHere: true };
  return { name, root: roots[0] ?? name, isHere: false };
}

/** A job's own repository belongs to the project too, but the job can change the settings in it. */
async function isRootOf(name: string, root: string): Promise<boolean> {
  if (!isAbsolute(root) || !existsSync(root) || existsSync(join(root, ORIGIN_FILE))) return false;
  return (await locateProject(root).catch(() => null))?.name === name;
}

/** Finds a job by its id, or the start of it, in whichever of these projects has it. */
export async function resolveAmong(rt: Runtime, projects: readonly Project[], name: string): Promise<JobKey> {
  return onlyOneAmong(projects, `job \`${name}\``, (project) => resolveJob(rt, project, name));
}

/** `find` throws `bad_usage` for a project that does not have the thing. */
export async function onlyOneAmong<Found extends { project: string }>(
  projects: readonly Project[],
  what: string,
  find: (project: string) => Promise<Found>,
): Promise<Found> {
  if (projects[0] && projects.length === 1) return find(projects[0].name);
  const found: Found[] = [];
  for (const { name } of projects) {
    const each = await find(name).catch((error) => (hasCode(error, "bad_usage") ? null : Promise.reject(error)));
    if (each) found.push(each);
  }
  const [first, second] = found;
  if (first && !second) return first;
  const problem = first
    ? `Both ${first.project} and ${second?.project} have a ${what}. Give its whole id.`
    : `No project has a ${what}.`;
  throw new BelayError("bad_usage", problem);
}
