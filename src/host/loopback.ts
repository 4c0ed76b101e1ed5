import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { sha256 } from "../core/digest.ts";
import { BelayError, hasCode, messageOf } from "../core/errors.ts";
import { type JsonObject, parseObject } from "../core/json.ts";

const MAX_BODY_BYTES = 32 * 1024 * 1024;
export const PROOF_HEADER = "belay-proof";

export interface Endpoint {
  url: string;
  token: string;
  /**
   * The server sends this to the holder of the token. It tells the server from another program that has taken its
   * port, for a client that may outlive it.
   */
  proof?: string | undefined;
}

export type LoopbackRoute = (body: JsonObject) => Promise<unknown>;
export type Routes = Readonly<Record<string, LoopbackRoute>>;

/** Serves JSON on a free loopback port, to the holder of a fresh token only. Any status but 200 means "no". */
export async function serveLoopback(routes: Routes): Promise<Endpoint & { close(): void }> {
  const token = randomBytes(24).toString("hex");
  const proof = randomBytes(24).toString("hex");
  const expected = Buffer.from(sha256(`Bearer ${token}`));

  async function answer(request: IncomingMessage): Promise<[status: number, body: unknown]> {
    if (!timingSafeEqual(Buffer.from(sha256(request.headers.authorization ?? "")), expected)) {
      return [401, { error: "Send the header `Authorization: Bearer $BELAY_TOKEN`." }];
    }
    const route = request.method === "POST" ? routes[request.url ?? ""] : undefined;
    if (!route) return [404, { error: `POST to one of: ${Object.keys(routes).join(", ")}.` }];
    const text = await readBody(request);
    if (text === null) return [413, { error: `The body is over ${MAX_BODY_BYTES} bytes.` }];
    const body = parseObject(text);
    return body ? [200, await route(body)] : [400, { error: "The body must be one JSON object." }];
  }

  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const [status, body] = await answer(request).catch((error: unknown): [number, unknown] => [
      hasCode(error, "bad_input") ? 400 : 503,
      { error: messageOf(error), code: error instanceof BelayError ? error.code : undefined },
    ]);
    const text = JSON.stringify(body);
    if (status !== 401) response.setHeader(PROOF_HEADER, proof);
    response
      .writeHead(status, { "content-type": "application/json", "content-length": Buffer.byteLength(text) })
      .end(text);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    token,
    proof,
    close: () => server.close().closeAllConnections(),
  };
}

/** Null if it is too large. The excess is read and dropped, so that the client gets its answer. */
function readBody(request: IncomingMessage): Promise<string | null> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > MAX_BODY_BYTES) resolve(null);
      else chunks.push(chunk);
    });
    request.on("end", () => resolve(Buffer.concat(chunks).toString())).on("error", reject);
  });
}
