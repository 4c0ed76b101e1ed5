import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { proxyServer } from "../../src/host/sandbox/proxy.ts";
import { webServer } from "../kit/sandbox.ts";
import { mutated, runs } from "./mutations.ts";

const PIECES = [
  ..."@:/\\#?.%[] \t\0",
  "\r\n",
  "\n",
  "%00",
  "%2e",
  "other.test",
  "listed.test",
  ":99999",
  ":0",
  "Host: other.test\r\n",
  "é",
];

test("whatever a job sends, the proxy ends the connection, stays up, and forwards only for the listed host", async () => {
  const { server, port } = await webServer("listed");
  const hosts = new Set<string | undefined>();
  server.on("request", ({ headers }) => hosts.add(headers.via === undefined ? "tunnelled" : headers.host));
  const proxy = proxyServer(async (address) =>
    address.host === "listed.test" && address.port === port
      ? { type: "direct", ips: ["127.0.0.1"] }
      : { type: "refused", why: "It is not listed." },
  );
  const door = createServer({ allowHalfOpen: true }, (socket) => proxy.emit("connection", socket));
  await once(door.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void door.close());

  /** Gives what came back before the proxy closed the connection. */
  async function send(text: string, holdsOpen = false): Promise<string> {
    const socket = connect((door.address() as AddressInfo).port, "127.0.0.1");
    const chunks: Buffer[] = [];
    socket.on("data", (chunk) => chunks.push(chunk)).on("error", () => {});
    socket[holdsOpen ? "write" : "end"](text);
    await new Promise((resolve) => socket.once("close", resolve));
    return Buffer.concat(chunks).toString();
  }
  const requestsFor = (host: string) => [
    `GET http://${host}:${port}/a HTTP/1.1\r\nHost: other.test\r\nVia: x\r\nConnection: close\r\n\r\n`,
    `POST http://a:b@${host}:${port}/ HTTP/1.1\r\nHost: ${host}\r\nVia: x\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n`,
    `GET http://${host}:${port}/ HTTP/1.1\r\nHost: ${host}\r\nVia: x\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n`,
    `CONNECT ${host}:${port} HTTP/1.1\r\nHost: ${host}\r\n\r\nGET / HTTP/1.0\r\n\r\n`,
  ];

  const request = mutated(fc.constantFrom(...requestsFor("listed.test"), ...requestsFor("other.test")), PIECES);
  await fc.assert(
    fc.asyncProperty(request, async (text) => {
      const answer = await send(text);
      expect(answer).toMatch(/^(HTTP\/1\.1 \d{3} |$)/);
      if (!/listed/i.test(text)) expect(answer).not.toMatch(/^HTTP\/1\.1 200/);
    }),
    runs(400),
  );
  expect(await send(requestsFor("listed.test")[0], true)).toMatch(/^HTTP\/1\.1 200 .*listed/s);
  expect([...hosts].filter((host) => host !== "tunnelled" && !host?.match(/^listed\.test\.*:\d+$/))).toEqual([]);
});
