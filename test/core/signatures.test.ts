import { createHmac } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { describe, expect, it } from "vitest";
import { signed } from "../../src/core/notify/formats.ts";

const BODY = '{"type":"job.done","title":"Café"}';
const BASE64 = btoa("an example, not a secret!");
const HEX = "0123456789abcdef".repeat(4);

const headersFor = (secret) => signed(secret, "msg_1", BODY, Date.now());

/** The one signature that a receiver works out by hand, as the manual shows. */
function expectedSignature(key, headers) {
  const content = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${BODY}`;
  return `v1,${createHmac("sha256", key).update(content).digest("base64")}`;
}

describe("a webhook's signature", () => {
  it.each([`whsec_${BASE64}`, BASE64, HEX])("passes the standard's own library with the secret %s", (secret) => {
    expect(new Webhook(secret).verify(BODY, headersFor(secret))).toEqual(JSON.parse(BODY));
    expect(() => new Webhook(secret).verify(`${BODY} `, headersFor(secret))).toThrow("No matching signature");
  });

  it.each([BASE64, HEX, "correct horse battery"])("passes a receiver that takes %s as plain bytes", (secret) => {
    const headers = headersFor(secret);
    expect(new Webhook(secret, { format: "raw" }).verify(BODY, headers)).toEqual(JSON.parse(BODY));
    expect(headers["webhook-signature"].split(" ")[0]).toBe(expectedSignature(secret, headers));
  });

  it.each([
    { secret: `whsec_${BASE64}`, key: Buffer.from(BASE64, "base64") },
    { secret: "correct horse battery", key: "correct horse battery" },
    { secret: "unpadded1", key: "unpadded1" },
  ])("stands alone in its header when $secret has only one reading", ({ secret, key }) => {
    const headers = headersFor(secret);
    expect(headers["webhook-signature"]).toBe(expectedSignature(key, headers));
  });
});
