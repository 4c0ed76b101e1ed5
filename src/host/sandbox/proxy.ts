// An HTTP proxy for one job. It decides nothing: `route` says where each request may go.
import { once } from "node:events";
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { messageOf } from "../../core/errors.ts";
import { type Address, bareAddress } from "../../core/sandbox/addresses.ts";

export type Route =
  | { type: "refused"; why: string }
  /** The addresses that were checked. They are dialled as they are, since a second lookup could give others. */
  | { type: "direct"; ips: readonly string[] }
  | { type: "through"; proxy: URL };

type Router = (address: Address) => Promise<Route>;

/** The server never listens. Give it sockets with `emit("connection", socket)`. */
export function proxyServer(route: Router): Server {
  const server = createServer({ requestTimeout: 0 }, (incoming, response) => {
    forward(route, incoming, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else response.writeHead(502).end(`${messageOf(error)}\n`);
    });
  });
  return server.on("connect", (incoming: IncomingMessage, client: Duplex, head: Buffer) => {
    client.on("error", () => {});
    tunnel(route, incoming, client, head).catch((error) => endWith(client, "502 Bad Gateway", messageOf(error)));
  });
}

async function tunnel(route: Router, { url = "" }: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
  const [address] = bareAddress(url);
  if (!address) return endWith(client, "400 Bad Request", "CONNECT takes a host and a port.");
  const way = await route(address);
  if (way.type === "refused") return endWith(client, "403 Refused by Belay's sandbox", way.why);
  const server = way.type === "direct" ? await dial(way.ips, address.port) : await tunnelThrough(way.proxy, address);
  client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
  server.write(head);
  join(client, server);
}

async function tunnelThrough(proxy: URL, { host, port }: Address): Promise<Duplex> {
  const socket = await dialProxy(proxy);
  const path = `${host}:${port}`;
  const headers = { host: path, ...credentialsOf(proxy) };
  const sent = request({ method: "CONNECT", path, headers, createConnection: () => socket }).end();
  const [{ statusCode }, , head] = (await once(sent, "connect")) as [IncomingMessage, Duplex, Buffer];
  socket.unshift(head);
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`The proxy ${proxy.host} answered ${statusCode} for ${host}.`);
}

async function forward(route: Router, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
  const url = new URL(incoming.url ?? "");
  if (url.protocol !== "http:") throw new Error("This proxy takes https only through CONNECT.");
  const address = { host: url.hostname.replace(/\.$/, ""), port: Number(url.port || 80) };
  const way = await route(address);
  if (way.type === "refused") return void response.writeHead(403, "Refused by Belay's sandbox").end(`${way.why}\n`);
  const socket = way.type === "direct" ? await dial(way.ips, address.port) : await dialProxy(way.proxy);
  const { "proxy-connection": _connection, "proxy-authorization": _authorization, ...own } = incoming.headers;
  const sent = request({
    method: incoming.method,
    path: way.type === "direct" ? url.pathname + url.search : url.href,
    // One server may serve many hosts, of which only this one is admitted.
    headers: { ...own, host: url.host, connection: "close", ...(way.type === "through" && credentialsOf(way.proxy)) },
    createConnection: () => socket,
  });
  response.once("close", () => socket.destroy());
  incoming.pipe(sent.on("error", () => {}));
  const [answer] = (await once(sent, "response")) as [IncomingMessage];
  response.writeHead(answer.statusCode ?? 502, answer.rawHeaders).flushHeaders();
  answer.on("error", () => response.destroy()).pipe(response);
}

function credentialsOf({ username, password }: URL): { "proxy-authorization"?: string } {
  const pair = `${decodeURIComponent(username)}:${decodeURIComponent(password)}`;
  return username ? { "proxy-authorization": `Basic ${Buffer.from(pair).toString("base64")}` } : {};
}

async function dialProxy({ protocol, hostname, port }: URL): Promise<Socket> {
  const host = hostname.replace(/^\[|\]$/g, "");
  if (protocol === "http:") return connected(connect({ host, port: Number(port || 80), noDelay: true }));
  const tls = await import("node:tls");
  return connected(tls.connect({ host, port: Number(port || 443), servername: isIP(host) ? "" : host }));
}

/** Tries the addresses in turn. */
export function dial(ips: readonly string[], port: number): Promise<Socket> {
  const found = ips.map((address) => ({ address, family: isIP(address) }));
  const socket = connect({
    host: "checked",
    port,
    noDelay: true,
    allowHalfOpen: true,
    autoSelectFamily: true,
    autoSelectFamilyAttemptTimeout: 2000,
    lookup: (_host, _options, answer) => process.nextTick(answer, null, found),
  });
  return connected(socket);
}

async function connected(socket: Socket): Promise<Socket> {
  await once(socket, "connect");
  return socket.on("error", () => {});
}

/** Either side may finish sending first, and still get the other's answer. */
export function join(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true;
    from.on("error", () => to.destroy()).once("close", () => to.end(() => to.destroy()));
    from.pipe(to);
    if (from.destroyed) to.destroy();
  }
}

function endWith(client: Duplex, status: string, text: string): void {
  const body = `${text}\n`;
  client.end(`HTTP/1.1 ${status}\r\nconnection: close\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
}
