import type { HttpPost } from "../core/notify/formats.ts";

interface Answer {
  status: number;
  retryAfter: string | undefined;
}

/** Posts JSON once. It follows no redirect and reads no body, so a receiver can neither divert nor flood it. */
export async function postJson({ url, headers, body }: HttpPost, signal: AbortSignal): Promise<Answer> {
  const { request } = /^https:/i.test(url) ? await import("node:https") : await import("node:http");
  const all = { ...headers, "content-type": "application/json", "user-agent": "belay-agents", connection: "close" };
  return new Promise((resolve, reject) => {
    request(url, { method: "POST", headers: all, signal }, (response) => {
      resolve({ status: response.statusCode ?? 0, retryAfter: response.headers["retry-after"] });
      response.destroy();
    })
      .on("error", reject)
      // A switch of protocols closes the request with neither a response nor an error.
      .on("close", () => reject(new Error("It closed the connection.")))
      .end(body);
  });
}
