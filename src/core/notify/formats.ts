import { createHmac } from "node:crypto";
import type { Env } from "../machine.ts";
import { resolveReferences } from "../references.ts";
import { clipStart } from "../text.ts";
import type { Message } from "./message.ts";
import type { Target } from "./receivers.ts";

/** Slack refuses a section of over 3,000 characters. */
const MAX_SECTION_CHARS = 2900;
const MAX_PROJECT_CHARS = 80;
const SECRET_PREFIX = "whsec_";
const PADDED_BASE64 = /^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/;

/** A message as it is sent. */
export interface Envelope {
  /** The same on every try, so that a receiver can drop a repeat. */
  id: string;
  message: Message;
  /** The dashboard's address, if the project has one. */
  server: string | null;
}

export interface HttpPost {
  url: string;
  headers: Record<string, string>;
  body: string;
}

/** What a webhook and a command get. */
export function eventJson(envelope: Envelope): string {
  const { kind, type, project, title, text, command, job, request, atMs } = envelope.message;
  const data = { kind, project, title, text, link: linkOf(envelope), command, job, request };
  return JSON.stringify({ id: envelope.id, type, timestamp: new Date(atMs).toISOString(), data });
}

/** The target's address must be one that `addressProblem` passes. */
export function postFor(
  target: Exclude<Target, { type: "command" }>,
  envelope: Envelope,
  env: Env,
  nowMs: number,
): HttpPost {
  const url = resolveReferences(target.url, env);
  if (target.type === "slack") return { url, headers: {}, body: slackJson(envelope) };
  if (target.type === "ntfy") return ntfyPost(url, target.token && resolveReferences(target.token, env), envelope);
  const body = eventJson(envelope);
  return { url, headers: signed(resolveReferences(target.secret, env), envelope.id, body, nowMs), body };
}

/** The headers of Standard Webhooks. The time is that of this try, since receivers refuse an old one as a replay. */
export function signed(secret: string, id: string, body: string, nowMs: number): Record<string, string> {
  const timestamp = String(Math.floor(nowMs / 1000));
  const content = `${id}.${timestamp}.${body}`;
  const signatures = keysOf(secret).map((key) => `v1,${createHmac("sha256", key).update(content).digest("base64")}`);
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signatures.join(" ") };
}

/**
 * Without the prefix, a receiver may take the secret as plain bytes, or decode it as the standard's libraries do.
 * If both readings are possible, each gets a signature, and the receiver accepts the one that matches.
 */
function keysOf(secret: string): Buffer[] {
  if (secret.startsWith(SECRET_PREFIX)) return [Buffer.from(secret.slice(SECRET_PREFIX.length), "base64")];
  const plain = Buffer.from(secret);
  return PADDED_BASE64.test(secret) ? [plain, Buffer.from(secret, "base64")] : [plain];
}

/** Only the link, which is Belay's own, is markup. The top-level text is what a phone shows of it. */
function slackJson(envelope: Envelope): string {
  const { title, text } = envelope.message;
  const link = linkOf(envelope);
  const plain = (words: string): object => ({ type: "plain_text", text: slackText(words), emoji: false });
  const open = link ? [{ type: "mrkdwn", text: `<${slackText(link)}|Open in Belay>`, verbatim: true }] : [];
  return JSON.stringify({
    text: slackText(title),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: "section", text: plain(`${title}\n${text}`) },
      { type: "context", elements: [...open, plain(footerOf(envelope))] },
    ],
  });
}

/** Escaped, `<!channel>` calls nobody and `<url|words>` is no link. */
function slackText(text: string): string {
  const escaped = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  if (escaped.length <= MAX_SECTION_CHARS) return escaped;
  return `${escaped.slice(0, MAX_SECTION_CHARS).replace(/&\w*$|[\uD800-\uDBFF]$/, "")}…`;
}

/** JSON goes to the server's root and names the topic. No text travels in a header. */
function ntfyPost(topicUrl: string, token: string | null, envelope: Envelope): HttpPost {
  const { kind, title, text } = envelope.message;
  const url = new URL(topicUrl);
  const [, root = "/", topic] = /^(.*\/)([^/]+)\/?$/.exec(url.pathname) ?? [];
  url.pathname = root;
  const body = JSON.stringify({
    topic,
    title,
    message: `${text}\n${footerOf(envelope)}`,
    priority: kind === "approval" || kind === "handoff" ? 4 : 3,
    click: linkOf(envelope) ?? undefined,
  });
  return { url: url.href, headers: token ? { authorization: `Bearer ${token}` } : {}, body };
}

function linkOf({ server, message }: Envelope): string | null {
  return server && server + message.path;
}

function footerOf({ message: { project, command } }: Envelope): string {
  return `In ${clipStart(project, MAX_PROJECT_CHARS)}: ${command}`;
}
