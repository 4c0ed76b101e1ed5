import { changeMark, lanesOfJobs } from "../../store/activity.ts";
import { bearerOf } from "../../supervisor/approvals/sign-in.ts";
import { type Route, route, type ServerContext, streamOf } from "../route.ts";
import { settingsMark } from "../settings.ts";

const POLL_MS = 400;
const PING_MS = 15_000;
/** How often browsers refresh while a job runs, since its spend changes without any audit entry. */
const SPEND_MS = 2000;

/** Tells browsers when to read again. The store is the only thing that all of Belay's processes share, so it is polled. */
export function eventRoutes({ rt, project }: ServerContext, closing: AbortSignal): Route[] {
  const { clock } = rt;
  let latest: { mark: Promise<string>; atMs: number } | null = null;

  /** A value that changes whenever the project does. It is cached, so that many listeners cost one query. */
  function currentMark(): Promise<string> {
    if (latest && Math.abs(clock.nowMs() - latest.atMs) < POLL_MS) return latest.mark;
    const mark = rt.store.read(async (tx) => {
      const spends = (await lanesOfJobs(tx, project.name, "running")).length > 0;
      return `${await changeMark(tx, project.name)} ${settingsMark(project.root)} ${spends && Math.floor(clock.nowMs() / SPEND_MS)}`;
    });
    latest = { mark, atMs: clock.nowMs() };
    return mark;
  }

  async function* events(bearer: string): AsyncGenerator<Buffer> {
    for (let told = { mark: "", atMs: 0 }; !closing.aborted; await clock.sleep(POLL_MS, closing)) {
      const mark = await currentMark().catch(() => null);
      if (mark === told.mark && clock.nowMs() - told.atMs < PING_MS) continue;
      if (mark === null || !(await bearerOf(rt, project.name, bearer).catch(() => null))) return;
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
      handle: async ({ bearer }) =>
        new Response(streamOf(events(bearer)), {
          headers: { "content-type": "text/event-stream", "x-accel-buffering": "no" },
        }),
    }),
  ];
}
