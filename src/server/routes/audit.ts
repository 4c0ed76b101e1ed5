import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { BelayError } from "../../core/errors.ts";
import { parseObject } from "../../core/json.ts";
import { runBriefly } from "../../host/processes/run.ts";
import { outputOf } from "../../host/processes/stream.ts";
import { belayCommand } from "../../host/self.ts";
import { searchEntries } from "../../store/search.ts";
import { resolveJob } from "../../supervisor/jobs/find.ts";
import { HttpError, orNotFound, type Route, route, type Site, streamOf } from "../route.ts";
import * as shapes from "../shapes.ts";

const VERIFIED_FOR_MS = 60_000;
const VERIFY_TIMEOUT_MS = 3_600_000;
const MAX_EXPORTS = 4;

/** Verifying and exporting read the whole trail, so each runs as a process of its own, where it holds up no agent's call. */
export function auditRoutes(site: Site): Route[] {
  const where = { cwd: site.project.root, env: site.rt.env };
  let latest: { result: Promise<shapes.Verification>; staleAtMs: number } | null = null;
  let exports = 0;

  async function verify(): Promise<shapes.Verification> {
    const checked_at = new Date(site.rt.clock.nowMs()).toISOString();
    const ran = await runBriefly(belayCommand("audit", "verify", "--json"), { ...where, timeoutMs: VERIFY_TIMEOUT_MS });
    const { data } = shapes.verification.safeParse({ ...parseObject(ran?.stdout ?? ""), checked_at });
    if (data) return data;
    throw new BelayError("store_unavailable", `The trail could not be read. ${ran?.stderr}`);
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
      summary: "Verify the trail. The result is kept for a minute",
      right: "viewer",
      gives: shapes.verification,
      handle({ rt: { clock } }) {
        if (latest && clock.nowMs() < latest.staleAtMs) return latest.result;
        const run = { result: verify(), staleAtMs: Number.POSITIVE_INFINITY };
        run.result
          .then(
            () => VERIFIED_FOR_MS,
            () => 0,
          )
          .then((keptMs) => {
            run.staleAtMs = clock.nowMs() + keptMs;
          });
        latest = run;
        return run.result;
      },
    }),
    route({
      method: "get",
      path: "/api/audit/export",
      summary: "The signed trail, as `belay audit export` prints it",
      right: "viewer",
      gives: "application/jsonl",
      async handle() {
        if (exports >= MAX_EXPORTS)
          throw new HttpError(429, "busy", "Other exports are under way. Try again when one has ended.");
        async function* counted(): AsyncGenerator<Buffer> {
          exports++;
          try {
            yield* outputOf(belayCommand("audit", "export"), where);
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
