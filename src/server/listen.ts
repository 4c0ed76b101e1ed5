import { once, setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { BelayError, hasCode, messageOf } from "../core/errors.ts";
import { noteDashboard } from "../host/sandbox/belay-ports.ts";
import { EVERY_PROJECT, saveServerUrl, serverUrl } from "../store/servers.ts";
import { personOf, proofOfLink } from "../supervisor/approvals/sign-in.ts";
import type { Runtime } from "../supervisor/runtime.ts";
import { buildApp } from "./app.ts";
import { Authenticator } from "./authenticator.ts";
import { Landings } from "./landings.ts";
import { Metrics } from "./metrics.ts";
import type { ServerContext } from "./route.ts";
import { auditRoutes } from "./routes/audit.ts";
import { changeRoutes } from "./routes/changes.ts";
import { eventRoutes } from "./routes/events.ts";
import { INBOX_ROUTES } from "./routes/inbox.ts";
import { JOB_ROUTES } from "./routes/jobs.ts";
import { LANE_ROUTES } from "./routes/lanes.ts";
import { reviewRoutes } from "./routes/review.ts";
import { RULE_ROUTES } from "./routes/rules.ts";
import { SIGN_IN_ROUTES } from "./routes/sign-in.ts";

const PROBE_MS = 5000;

export interface Address {
  host: string;
  port: number;
  /** Where people reach the server, if not where it listens. */
  url?: string | undefined;
}

interface Listening {
  url: string;
  port: number;
  /** A link that signs a browser in, and works only once. */
  link: string;
  /** Why the link may not approve. */
  limitedBecause: string | null;
  /** The runtime for the worker that runs in the same process. It times hooks for the metrics. */
  rt: Runtime;
  close(): Promise<void>;
}

/** With a `credential`, the sign-in link stands for its holder. */
export async function listen(
  context: ServerContext,
  { host, port: wanted, url: given }: Address,
  credential: string | null,
): Promise<Listening> {
  const { rt, served } = context;
  const proof = await proofOfLink(rt, served.only, credential);
  const server = createServer();
  await once(server.listen(wanted, host), "listening").catch((cause) => {
    const fix = hasCode(cause, "EADDRINUSE")
      ? "the port is taken. Is Belay serving already? Give another with --port"
      : `${messageOf(cause)}. Check --host and --port`;
    throw new BelayError("bad_usage", `Cannot listen on ${host} port ${wanted}: ${fix}.`, { cause });
  });
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const forget = noteDashboard((server.address() as AddressInfo).port, rt.env);
  const landings = new Landings(closing.signal);
  let handLinksBack: (() => Promise<void>) | undefined;
  async function close(): Promise<void> {
    closing.abort();
    server.close().closeAllConnections();
    forget();
    await Promise.all([landings.ended(), handLinksBack?.()]);
  }
  try {
    const { port } = server.address() as AddressInfo;
    const reachable = ["0.0.0.0", "::"].includes(host) ? "127.0.0.1" : host;
    const url = given ?? `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
    const authenticator = new Authenticator(context);
    const metrics = new Metrics(context);
    const routes = [
      ...SIGN_IN_ROUTES,
      ...INBOX_ROUTES,
      ...JOB_ROUTES,
      ...changeRoutes(),
      ...reviewRoutes(landings),
      ...RULE_ROUTES,
      ...LANE_ROUTES,
      ...auditRoutes(context, closing.signal),
      ...eventRoutes(context, landings, closing.signal),
      metrics.route(),
    ];
    server.on("request", getRequestListener(buildApp(context, authenticator, routes, url).fetch));
    handLinksBack = await takeLinks(context, url);
    const person = await rt.store.read((tx) => personOf(tx, proof));
    const link = `${url}/#/sign-in/${authenticator.offerLink(proof)}`;
    return { url, port, link, limitedBecause: person?.limitedBecause ?? null, rt: metrics.timing(rt), close };
  } catch (error) {
    await close();
    throw error;
  }
}

/**
 * Makes notifications link to `url`. Call the returned function once this server has stopped listening. It points the
 * links back at the previous server if that still answers, and otherwise leaves them for a restart at this address.
 */
async function takeLinks({ rt, served, trouble }: ServerContext, url: string): Promise<() => Promise<void>> {
  const names = [
    ...(await served.projects()).map(({ name }) => name),
    ...(served.only === null ? [EVERY_PROJECT] : []),
  ];
  const key = { project: "", id: "servers" };
  const previous = await rt.store.write(key, async (tx) => {
    const found = new Map<string, string | null>();
    for (const name of names) found.set(name, await serverUrl(tx, name));
    for (const name of names) await saveServerUrl(tx, name, url);
    return found;
  });
  async function handBack(to: string | null): Promise<void> {
    if (to === null || to === url || !(await answers(to))) return;
    await rt.store.write(key, async (tx) => {
      for (const name of names.filter((each) => previous.get(each) === to))
        if ((await serverUrl(tx, name)) === url) await saveServerUrl(tx, name, to);
    });
  }
  return async () => {
    await Promise.all([...new Set(previous.values())].map(handBack)).catch((error) =>
      trouble(`Notifications still link to ${url}: ${messageOf(error)}`),
    );
  };
}

async function answers(url: string): Promise<boolean> {
  try {
    const response = await fetch(`${url}/health`, { redirect: "manual", signal: AbortSignal.timeout(PROBE_MS) });
    await response.body?.cancel();
    // A proxy may ask for a login of its own, and answers 502 or the like for a server that is gone.
    return response.status < 500;
  } catch {
    return false;
  }
}
