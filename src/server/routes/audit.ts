import { type AuditEntry, PROJECT_CHAIN } from "../../core/audit/chain.ts";
import { mentions } from "../../core/audit/wording.ts";
import { BelayError, messageOf } from "../../core/errors.ts";
import { parseObject } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { runBriefly } from "../../host/processes/run.ts";
import { outputOf } from "../../host/processes/stream.ts";
import { belayCommand } from "../../host/self.ts";
import { searchEntries } from "../../store/search.ts";
import type { KnownProject } from "../../supervisor/projects.ts";
import { HttpError, type Route, route, type ServerContext, streamOf } from "../route.ts";
import { keyOf, oneProject } from "../scope.ts";
import { rootOf } from "../settings.ts";
import * as shapes from "../shapes.ts";

const VERIFIED_FOR_MS = 3_600_000;
const VERIFY_TIMEOUT_MS = 3_600_000;
const MAX_EXPORTS = 4;

/** Verifying and exporting read the whole trail, so each runs as a process of its own, where it holds up no agent's call. */
export function auditRoutes(context: ServerContext, closing: AbortSignal): Route[] {
  const { env, clock } = context.rt;
  const whereFor = (project: KnownProject): { cwd: string; env: Env; signal: AbortSignal } => ({
    cwd: rootOf(project),
    env,
    signal: closing,
  });
  /** Both by project. */
  const last = new Map<string, shapes.Verification>();
  const underWay = new Map<string, Promise<shapes.Verification>>();
  let exports = 0;

  async function verify(project: KnownProject): Promise<shapes.Verification> {
    const checked_at = new Date(clock.nowMs()).toISOString();
    const ran = await runBriefly(belayCommand("audit", "verify", "--json"), {
      ...whereFor(project),
      timeoutMs: VERIFY_TIMEOUT_MS,
    });
    const { data } = shapes.verification.safeParse({ ...parseObject(ran?.stdout ?? ""), checked_at });
    last.delete(project.name);
    if (!data) throw new BelayError("store_unavailable", `The trail could not be read. ${ran?.stderr}`);
    last.set(project.name, data);
    return data;
  }

  function verifyOnce(project: KnownProject): Promise<shapes.Verification> {
    const verifying = underWay.get(project.name) ?? verify(project).finally(() => underWay.delete(project.name));
    underWay.set(project.name, verifying);
    return verifying;
  }

  return [
    route({
      method: "get",
      path: "/api/audit",
      summary: "List and search the audit trail",
      right: "viewer",
      query: shapes.auditQuery,
      gives: shapes.auditPage,
      async handle(call) {
        const { q, type = "", job, cursor, limit } = call.query;
        const [at, chain = "", seq] = cursor?.split(" ") ?? [];
        const before = at === undefined ? undefined : { at, chain, seq: Number(seq) };
        const { project, id } =
          job === undefined || job === PROJECT_CHAIN
            ? { project: oneProject(call).name, id: job }
            : await keyOf(call, job);
        const matches = (entry: AuditEntry, title: string | undefined): boolean =>
          String(entry.event.type).startsWith(type) && (q === undefined || mentions(entry, title, q));
        const { items, next, titles } = await call.rt.store.read((tx) =>
          searchEntries(tx, project, { chain: id, matches, before, limit }),
        );
        return { entries: items, titles, next: next && `${next.at} ${next.chain} ${next.seq}` };
      },
    }),
    route({
      method: "get",
      path: "/api/audit/verification",
      summary: "The last verification of the trail. It is verified first if there is none from the past hour",
      right: "viewer",
      gives: shapes.verification,
      async handle(call) {
        const known = last.get(oneProject(call).name);
        const isFresh = known && clock.nowMs() - Date.parse(known.checked_at) < VERIFIED_FOR_MS;
        return isFresh ? known : verifyOnce(oneProject(call));
      },
    }),
    route({
      method: "post",
      path: "/api/audit/verification",
      summary: "Verify the trail now",
      right: "submitter",
      gives: shapes.verification,
      async handle(call) {
        // A run that is under way may have read past an edit already.
        await underWay.get(oneProject(call).name)?.catch(() => {});
        return verifyOnce(oneProject(call));
      },
    }),
    route({
      method: "get",
      path: "/api/audit/export",
      summary: "The signed trail, as `belay audit export` prints it",
      right: "viewer",
      gives: "application/jsonl",
      async handle(call) {
        const { trouble, hangUp } = call;
        const where = whereFor(oneProject(call));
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
