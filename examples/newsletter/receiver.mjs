// A stand-in for a mail service. POST /messages takes one; GET /messages lists them, with their idempotency keys.
// It does not weed out repeats, so that any would show.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const messages = [];
const server = createServer(async (request, response) => {
  if (request.method === "POST") {
    const message = { number: messages.length + 1, key: request.headers["idempotency-key"], ...(await json(request)) };
    messages.push(message);
    console.error(`Received: ${JSON.stringify(message)}`);
  }
  response
    .setHeader("content-type", "application/json")
    .end(JSON.stringify(request.method === "POST" ? messages.at(-1) : messages));
});
server.listen(Number(process.env.PORT ?? 8025), "127.0.0.1", () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
);
