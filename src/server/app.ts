import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { join } from "node:path";
import type { HttpBindings } from "@hono/node-server";
import { getConnInfo } from "@hono/node-server/conninfo";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { hasRight, type Right } from "../core/approval.ts";
import { BelayError, type ErrorCode, explainSystemError, messageOf, NothingThere } from "../core/errors.ts";
import { parseObject } from "../core/json.ts";
import { refuseTooDeep } from "../core/json-depth.ts";
import { type Person, signIn } from "../supervisor/approvals/sign-in.ts";
import type { Authenticator } from "./authenticator.ts";
import { parsed } from "./bad-input.ts";
import { openApi } from "./openapi.ts";
import { HttpError, type Route, route, type ServerContext } from "./route.ts";
import { meOf } from "./routes/sign-in.ts";
import { projectsFor } from "./scope.ts";
import * as shapes from "./shapes.ts";

const MAX_BODY_BYTES = 1024 * 1024;
const STATUS: Partial<Record<ErrorCode, number>> = {
  bad_usage: 400,
  bad_input: 400,
  bad_config: 409,
  refused: 409,
  denied: 403,
  store_unavailable: 503,
};
const HEADERS = { "cache-control": "no-store", "x-content-type-options": "nosniff", "referrer-policy": "no-referrer" };

/** Only three things are open to anyone: health, the page, which holds no data, and signing in. */
export function buildApp(
  context: ServerContext,
  authenticator: Authenticator,
  routes: readonly Route[],
  url: string,
): Hono {
  const { rt } = context;
  const addressOf = (c: Context): string => getConnInfo(c).remote.address ?? "";
  const bearerOf = (c: Context): string => /^Bearer (.+)$/i.exec(c.req.header("authorization") ?? "")?.[1] ?? "";
  const app = new Hono();
  app.onError((error) => failure(context, error));
  app.use(async (c, next) => {
    refuseForeign(c.req.raw, url);
    await next();
    for (const [name, value] of Object.entries(HEADERS)) c.res.headers.set(name, value);
  });
  const limited = bodyLimit({
    maxSize: MAX_BODY_BYTES,
    onError: () =>
      failure(
        context,
        new HttpError(413, "too_large", "The body is over 1 MB. Put long text in a file, and name that.", {
          connection: "close",
        }),
      ),
  });
  app.use(limited);

  app.get("/health", async (c) => c.json({ ok: await rt.store.readOnce(async () => true) }));
  app.get("/", loadPage());
  app.post("/api/session", async (c) => {
    const person = await authenticator.signIn(parsed(shapes.signIn, await jsonOf(c)).secret, addressOf(c));
    return c.json({
      token: await signIn(rt, person.proof),
      me: meOf({ ...context, person, projects: await projectsFor(context.served, person) }),
    } satisfies shapes.SignedIn);
  });

  const described = route({
    method: "get",
    path: "/api/openapi.json",
    summary: "This document",
    right: "viewer",
    gives: "application/json",
    handle: async (): Promise<Response> => Response.json(openApi([...routes, described])),
  });
  for (const { method, path, right, query, body, gives, handle } of [...routes, described]) {
    app[method](path.replace("{id}", ":id"), async (c) => {
      const bearer = bearerOf(c);
      const person = await authenticator.identify(bearer, addressOf(c));
      if (!hasRight(person.right, right)) throw new HttpError(403, "forbidden", lackOf(person, right));
      // A form sends the fields that were left empty, too.
      const { project, ...given } = Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value));
      const result = await handle({
        ...context,
        rt: { ...rt, actor: person.name },
        person,
        projects: await projectsFor(context.served, person, project),
        bearer,
        hangUp: () => (c.env as HttpBindings).outgoing.destroy(),
        id: c.req.param("id") ?? "",
        query: query && parsed(query, given),
        body: body && parsed(body, await jsonOf(c)),
      });
      return typeof gives === "string" ? (result as Response) : c.json(result);
    });
  }
  app.all("*", async (c) => {
    await authenticator.identify(bearerOf(c), addressOf(c));
    throw new HttpError(404, "not_found", "There is no such route. /api/openapi.json lists them.");
  });
  return app;
}

function lackOf({ name, right, limitedBecause }: Person, needed: Right): string {
  return needed === "approver"
    ? `This takes the right of an approver. ${limitedBecause}`
    : `This takes the right of a ${needed}. ${name} is a ${right}. Sign in with a ${needed}'s credential.`;
}

async function jsonOf(c: Context): Promise<unknown> {
  const text = await c.req.text();
  const body = text === "" ? {} : parseObject(text);
  refuseTooDeep(body, "The body");
  if (body) return body;
  throw new BelayError("bad_input", "The body must be one JSON object.");
}

function failure({ trouble }: ServerContext, cause: unknown): Response {
  const error = explainSystemError(cause);
  const answer = (status: number, code: string, message: string, headers = {}): Response =>
    Response.json(
      { error: { code, message, ...(error instanceof NothingThere && { empty: true }) } },
      { status, headers },
    );
  if (error instanceof HttpError) return answer(error.status, error.code, error.message, error.headers);
  if (error instanceof BelayError) return answer(STATUS[error.code] ?? 500, error.code, error.message);
  trouble(`A request failed: ${messageOf(error)}`);
  return answer(500, "internal", "Unexpected error. The server's own output says more.");
}

/**
 * Refuses DNS rebinding and requests from other sites' pages. The Host must be `localhost`, the name in `url`, or an IP
 * address, which nobody can point elsewhere.
 */
function refuseForeign(request: Request, url: string): void {
  const host = request.headers.get("host") ?? "";
  const name = URL.canParse(`http://${host}`) ? new URL(`http://${host}`).hostname : "";
  if (name !== "localhost" && name !== new URL(url).hostname && !isIP(name.replace(/^\[|\]$/g, "")))
    throw new HttpError(
      403,
      "foreign_host",
      "This server does not go by that name. Start it with --url to give it one.",
    );
  const origin = request.headers.get("origin");
  const fetchSite = request.headers.get("sec-fetch-site") ?? "none";
  // A link in a notification is followed from another site. It opens the page, which holds no data.
  const followsLink = request.method === "GET" && new URL(request.url).pathname === "/";
  const isOwn =
    (origin === null || origin === url || origin === `http://${host}`) && ["none", "same-origin"].includes(fetchSite);
  if (!isOwn && !followsLink)
    throw new HttpError(403, "cross_site", "Another site's page may not use this server. Behind a proxy, give --url.");
}

/** The dashboard is one file, and may run only its own script and style. */
function loadPage(): () => Response {
  const html = readFileSync(join(__dirname, "dashboard.html"), "utf8");
  const source = (tag: string): string => {
    const text = new RegExp(`<${tag}[^>]*>(.*?)</${tag}>`, "s").exec(html)?.[1] ?? "";
    return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  };
  const policy = `default-src 'none'; script-src ${source("script")}; style-src ${source("style")}; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'`;
  return () =>
    new Response(html, { headers: { "content-type": "text/html; charset=utf-8", "content-security-policy": policy } });
}
