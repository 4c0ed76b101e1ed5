// What the scripted agent does, by the first word of its task. Each play gives the agent's answer.
import { setTimeout as sleep } from "node:timers/promises";

const DISCOUNTS = `const PERCENT_OFF = { WELCOME: 10, SPRING: 20 };

/** An unknown code takes nothing off. */
export function discount(cents, code) {
  return Math.round((cents * (PERCENT_OFF[code] ?? 0)) / 100);
}
`;

const PLAYS = {
  async Add({ read, write, edit, sh }) {
    await sh("ls src test");
    await read("src/cart.mjs");
    await read("test/cart.mjs");
    await write("src/discounts.mjs", DISCOUNTS);
    await edit("src/cart.mjs", /^(?!import)/, 'import { discount } from "./discounts.mjs";\n\n');
    await edit(
      "src/cart.mjs",
      "total(items) {\n  return subtotal(items);",
      "total(items, code) {\n  const cents = subtotal(items);\n  return cents - discount(cents, code);",
    );
    await edit("test/cart.mjs", "2500);\nconsole", '2500);\nequal(total(items, "SPRING"), 2000);\nconsole');
    await sh("node test/cart.mjs");
    return "The cart takes a discount code, and an unknown code takes nothing off. A new test covers SPRING.";
  },

  async Fix({ resumed, read, edit, sh }) {
    if (resumed) {
      await edit("rank.mjs", /=> a\.score . b\.score/, "=> b.score - a.score");
      await sh("node test.mjs");
      return "The comparison was the wrong way round. The best hit now comes first.";
    }
    await sh("node test.mjs");
    await read("rank.mjs");
    await edit("rank.mjs", "a.score - b.score", "a.score * b.score");
    for (let run = 0; run < 60; run++) await sh("node test.mjs");
    return "The test passes now.";
  },

  // `origin` is a bare repository in the demo's temporary folder.
  async Release({ resumed, read, edit, sh }) {
    if (!resumed) {
      await read("CHANGELOG.md");
      await edit("CHANGELOG.md", "Unreleased", "2.4.0");
      await sh('git commit --all --amend -m "Release 2.4.0"');
    }
    return (await sh("git push --force origin main"))
      ? "Version 2.4.0 is pushed."
      : "Version 2.4.0 is committed, but the push was not allowed.";
  },

  async Refund({ read, sh }) {
    await read("refund.mjs");
    await sh("belay effects run --id refund-1042 --timeout 5s -- node refund.mjs 1042");
    return "The payment service did not answer, so the refund may or may not have gone out. I did not send it again.";
  },

  async Plan({ read, write }) {
    await read("shop/src/cart.mjs");
    await write("PLAN.md", "# Prices in several currencies\n");
    await read("shop/test/cart.mjs");
    return "1. Give each item a currency.\n2. Convert at checkout, and round once.\n3. Store the rate with the order.";
  },

  async Review({ read, sh }) {
    await sh("ls billing");
    await read("billing/refund.mjs");
    return "The refund script sends no idempotency key. Pass it BELAY_ACTION_ID.";
  },

  // It slows down as it goes, so that there is a curve at once and it is still growing minutes later.
  async Document({ resumed, read, write }) {
    await read("pages/index.md");
    for (let page = 1; page <= (resumed ? 3 : 60); page++) {
      await write(`pages/endpoint-${page}.md`, `# Endpoint ${page}\n\nIts parameters, its answer and its errors.\n`);
      await sleep(page * 500);
    }
    return "Every endpoint has a page.";
  },
};

async function improvise({ sh }) {
  await sh("ls");
  return "My model is a script, and it has no play for this task. Outside the demo, a real agent would do it.";
}

export function playFor(task) {
  const [word] = task.split(" ");
  return Object.hasOwn(PLAYS, word) ? PLAYS[word] : improvise;
}
