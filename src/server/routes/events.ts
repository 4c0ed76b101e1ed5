import { settingsMark } from "../../config/load.ts";
import { entriesSince, keysInState } from "../../store/activity.ts";
import { listApprovers } from "../../store/approvers.ts";
import type { Tx } from "../../store/tables.ts";
import { bearerOf } from "../../supervisor/approvals/sign-in.ts";
import type { KnownProject } from "../../supervisor/projects.ts";
import type { Landings } from "../landings.ts";
import { type Call, type Route, route, type ServerContext, streamOf } from "../route.ts";
import { projectsFor } from "../scope.ts";

const POLL_MS = 400;
const PING_MS = 15_000;
/** How often browsers refresh while a job runs, since its spend changes without any audit entry. */
const SPEND_MS = 2000;
/** How long the files of settings may go unlooked at, for each project that is watched. */
const SETTINGS_MS = 250;
/** An entry is dated before it commits, so it may arrive behind newer ones. */
const LATE_MS = 20_000;

/** Tells browsers when to read again. The store is the only thing that all of Belay's processes share, so it is polled. */
export function eventRoutes({ rt, served }: ServerContext, landings: Landings, closing: AbortSignal): Route[] {
  const { clock } = rt;
  /** By the names of the projects, so that many listeners cost one query. */
  const watches = new Map<string, ChangeWatch>();

  async function markFor({ person }: Call): Promise<string> {
    const projects = await projectsFor(served, person);
    const key = JSON.stringify(projects.map(({ name }) => name));
    const watch = watches.get(key) ?? new ChangeWatch(rt);
    watches.set(key, watch);
    return `${key} ${await watch.mark(projects)} ${landings.version}`;
  }

  async function* events(call: Call): AsyncGenerator<Buffer> {
    for (let told = { mark: "", atMs: 0 }; !closing.aborted; await clock.sleep(POLL_MS, closing)) {
      const mark = await markFor(call).catch(() => null);
      if (mark === told.mark && clock.nowMs() - told.atMs < PING_MS) continue;
      if (mark === null || !(await bearerOf(rt, call.bearer).catch(() => null))) return;
      yield Buffer.from(`event: ${mark === told.mark ? "ping" : "change"}\ndata: {}\n\n`);
      told = { mark, atMs: clock.nowMs() };
    }
  }

  return [
    route({
      method: "get",
      path: "/api/events",
      summary: "A `change` event whenever there is something new to read, and a `ping` every 15 s",
      right: "viewer",
      gives: "text/event-stream",
      // The second header keeps a proxy such as nginx from holding events back.
      handle: async (call: Call) =>
        new Response(streamOf(events(call)), {
          headers: { "content-type": "text/event-stream", "x-accel-buffering": "no" },
        }),
    }),
  ];
}

/** Gives a value that changes whenever one of some projects does. */
class ChangeWatch {
  readonly #rt: ServerContext["rt"];
  #fromMs: number;
  #latest: { mark: Promise<string>; atMs: number } | null = null;
  #settings = { mark: "", atMs: Number.NEGATIVE_INFINITY };

  constructor(rt: ServerContext["rt"]) {
    this.#rt = rt;
    this.#fromMs = rt.clock.nowMs() - LATE_MS;
  }

  mark(projects: readonly KnownProject[]): Promise<string> {
    const nowMs = this.#rt.clock.nowMs();
    if (!this.#latest || Math.abs(nowMs - this.#latest.atMs) >= POLL_MS)
      this.#latest = { mark: this.#rt.store.read((tx) => this.#read(tx, projects, nowMs)), atMs: nowMs };
    return this.#latest.mark;
  }

  async #read(tx: Tx, projects: readonly KnownProject[], nowMs: number): Promise<string> {
    const names = projects.map(({ name }) => name);
    const spends = (await keysInState(tx, names, "running")).length > 0 && Math.floor(nowMs / SPEND_MS);
    // A revocation is recorded in one project, and ends approvals in all.
    const approvers = (await listApprovers(tx)).length;
    return `${await this.#entries(tx, names, nowMs)} ${this.#settingsOf(projects, nowMs)} ${approvers} ${spends}`;
  }

  async #entries(tx: Tx, names: readonly string[], nowMs: number): Promise<string> {
    const { count, newest } = await entriesSince(tx, names, this.#fromMs);
    // Another host's clock may be ahead of this one.
    const fromMs = newest === null || Date.parse(newest) > nowMs ? this.#fromMs : Date.parse(newest) - LATE_MS;
    if (fromMs <= this.#fromMs) return `${newest} ${count}`;
    this.#fromMs = fromMs;
    return this.#entries(tx, names, nowMs);
  }

  #settingsOf(projects: readonly KnownProject[], nowMs: number): string {
    if (Math.abs(nowMs - this.#settings.atMs) >= SETTINGS_MS * projects.length)
      this.#settings = { mark: projects.map(({ root }) => settingsMark(root, this.#rt.env)).join(), atMs: nowMs };
    return this.#settings.mark;
  }
}
