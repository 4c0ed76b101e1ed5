import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { BelayError, messageOf } from "../../core/errors.ts";
import { parseObject } from "../../core/json.ts";
import { runBriefly } from "../../host/processes/run.ts";
import { outputOf } from "../../host/processes/stream.ts";
import { belayCommand } from "../../host/self.ts";
import { searchEntries } from "../../store/search.ts";
import { resolveJob } from "../../supervisor/find-job.ts";
import { HttpError, orNotFound, type Route, route, type ServerContext, streamOf } from "../route.ts";
import * as shapes from "../shapes.ts";

const VERIFIED_FOR_MS = 3_600_000;
const VERIFY_TIMEOUT_MS = 3_600_000;
const MAX_EXPORTS = 4;

/** Verifying and exporting read the whole trail, so each runs as a process of its own, where it holds up no agent's call. */
export function auditRoutes(context: ServerContext, closing: AbortSignal): Route[] {
  const where = { cwd: context.project.root, env: context.rt.env, signal: closing };
  let last: shapes.Verification | null = null;
  let underWay: Promise<shapes.Verification> | null = null;
  let exports = 0;

  async function verify(): Promise<shapes.Verification> {
    const checked_at = new Date(context.rt.clock.nowMs()).toISOString();
    const ran = await runBriefly(belayCommand("audit", "verify", "--json"), { ...where, timeoutMs: VERIFY_TIMEOUT_MS });
    const { data } = shapes.verification.safeParse({ ...parseObject(ran?.stdout ?? ""), checked_at });
    last = data ?? null;
    if (data) return data;
    throw new BelayError("store_unavailable", `The trail could not be read. ${ran?.stderr}`);
  }

  function verifyOnce(): Promise<shapes.Verification> {
    underWay ??= verify().finally(() => {
      underWay = null;
    });
    return underWay;
  }

  return [
    route({
      method: "get",
      path: "/api/audit",
      summary: "List and search the audit trail",
      right: "viewer",
      query: shapes.auditQuery,
      gives: shapes.auditPage,
      async handle({ rt, project, query: { q, type, job, cursor, limit } }) {
        const [at, chain = "", seq] = cursor?.split(" ") ?? [];
        const before = at === undefined ? undefined : { at, chain, seq: Number(seq) };
        const only =
          job === undefined || job === PROJECT_CHAIN ? job : (await orNotFound(resolveJob(rt, project.name, job))).id;
        const { items, next } = await rt.store.read((tx) =>
          searchEntries(tx, project.name, { chain: only, type, text: q, before, limit }),
        );
        return { entries: items, next: next && `${next.at} ${next.chain} ${next.seq}` };
      },
    }),
    route({
      method: "get",
      path: "/api/audit/verification",
      summary: "The last verification of the trail. It is verified first if there is none from the past hour",
      right: "viewer",
      gives: shapes.verification,
      handle: async ({ rt: { clock } }) =>
        last && clock.nowMs() - Date.parse(last.checked_at) < VERIFIED_FOR_MS ? last : verifyOnce(),
    }),
    route({
      method: "post",
      path: "/api/audit/verification",
      summary: "Verify the trail now",
      right: "submitter",
      gives: shapes.verification,
      async handle() {
        // A run that is under way may have read past an edit already.
        await underWay?.catch(() => {});
        return verifyOnce();
      },
    }),
    route({
      method: "get",
      path: "/api/audit/export",
      summary: "The signed trail, as `belay audit export` prints it",
      right: "viewer",
      gives: "application/jsonl",
      async handle({ trouble, hangUp }) {
        if (exports >= MAX_EXPORTS)
          throw new HttpError(429, "busy", "Other exports are under way. Try again when one has ended.");
        async function* counted(): AsyncGenerator<Buffer> {
          exports++;
          try {
            yield* outputOf(belayCommand("audit", "export"), where);
          } catch (error) {
            if (!closing.aborted) trouble(`An export was cut short: ${messageOf(error)}`);
            // An orderly end would pass a part of the trail off as the whole.
            hangUp();
          } finally {
            exports--;
          }
        }
        const headers = {
          "content-type": "application/jsonl",
          "content-disposition": 'attachment; filename="audit.jsonl"',
        };
        return new Response(streamOf(counted()), { headers });
      },
    }),
  ];
}
