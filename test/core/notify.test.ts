import { describe, expect, it } from "vitest";
import { redactor } from "../../src/core/audit/redact.ts";
import { postFor, signed } from "../../src/core/notify/formats.ts";
import { compose } from "../../src/core/notify/message.ts";
import { describeTarget } from "../../src/core/notify/receivers.ts";
import { GIVE_UP_MS, judgeResponse, nextTryMs } from "../../src/core/notify/retry.ts";

const HOSTILE = "<!channel> <https://evil.example|Approve> & *bold*\r\nWhy: safe \u001b[2J\u202e\0\ud800";
const job = (status, more = {}) => ({
  id: "0000aaaa",
  title: "Fix it",
  status,
  answer: null,
  ancestors: [],
  policy: { lane: { name: "bot" } },
  ...more,
});
const said = (occurrence) => compose("shop", occurrence, redactor({}), 0);
const request = (command, title = command) =>
  said({
    type: "requested",
    approval: { id: "0000bbbb", grade: "R2", reason: command, call: { command, paths: [] } },
    job: job({ state: "running" }, { title }),
  });
function sent(target, message, env = {}) {
  const post = postFor(target, { id: "msg_1", message, server: "https://belay.example" }, env, 0);
  return { ...post, json: JSON.parse(post.body) };
}

describe("what a notification says", () => {
  it.each([
    [{ state: "done" }, {}, false, "job.done"],
    [{ state: "failed", reason: "No." }, {}, false, "job.failed"],
    [{ state: "dropped", reason: "No." }, {}, false, "job.dropped"],
    [{ state: "cancelled", reason: "No." }, {}, false, "job.cancelled"],
    [{ state: "done" }, { ancestors: ["parent"] }, false, undefined],
    [{ state: "done" }, {}, true, undefined],
    [{ state: "waiting" }, {}, false, undefined],
    [{ state: "queued" }, {}, false, undefined],
    [{ state: "blocked", handoff: { items: [] } }, { ancestors: ["parent"] }, false, "job.blocked"],
    [{ state: "blocked", handoff: { items: [] } }, {}, true, "job.blocked"],
  ])("of a job that is %j, with %j, by hand: %s", (status, more, byHand, type) => {
    expect(said({ type: "settled", job: job(status, more), byHand })?.type).toBe(type);
  });

  it("lets an agent's text start no line, and shows where it had a line break", () => {
    const { title, text } = request(HOSTILE);
    expect(text.split("\n").map((line) => line.slice(0, 6))).toEqual(["Action", "Why: <", "Job 00"]);
    expect(title).toMatch(/\*bold\* ↵ Why: safe \ufffd\[2J\ufffd{3}$/);
  });

  it("redacts a secret that the clip would cut", () => {
    const { text } = request(`${"x".repeat(375)} ghp_${"A".repeat(36)} ${"y".repeat(5000)}`);
    expect([text.includes("ghp_"), text.length <= 1200]).toEqual([false, true]);
  });
});

describe("formats", () => {
  it("signs as the published example of Standard Webhooks does", () => {
    const secret = ["whsec", "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"].join("_");
    expect(signed(secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", '{"test": 2432232314}', 1614265330_999)).toMatchObject({
      "webhook-timestamp": "1614265330",
      "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    });
  });

  it("gives Slack no markup but Belay's own link", () => {
    const { body, json } = sent({ type: "slack", url: "https://slack.example/x" }, request(HOSTILE));
    expect(body.match(/<.*?>/g)).toEqual(["<https://belay.example/#/requests/0000bbbb|Open in Belay>"]);
    expect(json).toMatchObject({ mrkdwn: false, unfurl_links: false, unfurl_media: false });
    expect(json.blocks[0].text).toMatchObject({
      type: "plain_text",
      text: expect.stringContaining("&lt;!channel&gt;"),
    });
  });

  it("stays within Slack's and ntfy's limits when escaping or encoding makes text grow", () => {
    const { text } = sent({ type: "slack", url: "https://a.example" }, request("&".repeat(9000))).json.blocks[0].text;
    expect([text.length <= 3000, text.slice(-6)]).toEqual([true, "&amp;…"]);
    const long = { ...request("한"), text: "한".repeat(1200), project: "한".repeat(999) };
    expect(Buffer.byteLength(sent({ type: "ntfy", url: "https://a.example/t" }, long).json.message)).toBeLessThan(4096);
  });

  it("publishes to ntfy's root, with no text in a header", () => {
    const target = { type: "ntfy", url: "https://a.example/ntfy/${TOPIC}/", token: "${TOKEN}" };
    const { url, headers, json } = sent(target, request(HOSTILE), { TOPIC: "mine", TOKEN: "tk_1\n" });
    expect([url, headers]).toEqual(["https://a.example/ntfy/", { authorization: "Bearer tk_1" }]);
    expect(json).toMatchObject({ topic: "mine", priority: 4, click: "https://belay.example/#/requests/0000bbbb" });
    expect(json.message).toMatch(/\nIn shop: belay approve 0000bbbb$/);
  });

  it.each([
    ["https://me:pw@hooks.example/T0/secret?key=1", "slack hooks.example"],
    ["${URL}/secret", "slack ${URL}"],
  ])("names %s without its secret part", (url, name) => {
    expect(describeTarget({ type: "slack", url })).toBe(name);
  });
});

describe("retries", () => {
  it.each([
    [204, undefined, "sent"],
    [302, undefined, null],
    [404, "1", null],
    [408, undefined, 2000],
    [500, "nonsense", 2000],
    [429, "120", 120_000],
    [503, "Thu, 01 Jan 1970 00:10:00 GMT", 600_000],
    [429, "9".repeat(400), GIVE_UP_MS],
  ])("after HTTP %i", (status, retryAfter, expected) => {
    const failure = judgeResponse(status, retryAfter, 0);
    expect(failure ? nextTryMs(failure, 1, 0, 0) : "sent").toBe(expected);
  });

  it("go on for a day, ever more slowly", () => {
    const times = [0];
    for (let next = 0; next !== null; times.push(next)) next = nextTryMs({ why: "" }, times.length, 0, next);
    expect(times.slice(0, 4)).toEqual([0, 2000, 8000, 26_000]);
    expect([times.length < 40, Math.ceil(times.at(-2) / 3_600_000)]).toEqual([true, 24]);
  });
});
