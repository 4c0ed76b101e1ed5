// What both newsletter agents work with: some made-up notes to search, a way to verify them, and the receiver.
const RECEIVER = `${process.env.RECEIVER_URL ?? "http://127.0.0.1:8025"}/messages`;

const NOTES = [
  { topic: "release", claim: "Version 2 ships on Friday.", sources: ["calendar", "changelog"] },
  { topic: "release", claim: "Version 2 is twice as fast.", sources: ["a rumour"] },
  { topic: "office", claim: "The lift is mended.", sources: ["facilities", "front desk"] },
];

export const MODEL = process.env.MODEL ?? "claude-haiku-4-5";

export async function search({ topic }) {
  return NOTES.filter((note) => note.topic === topic).map(({ claim }) => claim);
}

/** A claim stands if two sources have it. */
export async function verify({ claims }) {
  return claims.filter((claim) => NOTES.some((note) => note.claim === claim && note.sources.length >= 2));
}

export async function send(message, { id, signal, notDone }) {
  const request = { method: "POST", signal, headers: { "idempotency-key": id }, body: JSON.stringify(message) };
  const response = await fetch(RECEIVER, request).catch((error) => {
    throw error.cause?.code === "ECONNREFUSED" ? notDone(error) : error;
  });
  return `Sent as message ${(await response.json()).number}.`;
}

/** After a crash, the receiver is asked whether it has the message. */
export async function reconcile(_message, { id, signal }) {
  const found = (await (await fetch(RECEIVER, { signal })).json()).find(({ key }) => key === id);
  return found ? { done: true, result: `Sent as message ${found.number}.` } : { done: false };
}
