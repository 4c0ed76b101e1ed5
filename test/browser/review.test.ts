import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { button, describeInBrowser, hasFocus, overflowOf, PHONE, sees, tabTo, visit, WIDE } from "../kit/browser.ts";
import { landingProject } from "../kit/landing.ts";
import { enrol, startServer } from "../kit/serve.ts";

const card = (page, name) => page.getByRole("article", { name });

/** Ends TLS for a server whose port is given later. */
async function tlsProxy(project) {
  const pem = project.path("../tls.pem");
  const flags = `-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=belay -keyout ${pem} -out ${pem}.crt`;
  execFileSync("openssl", ["req", ...flags.split(" ")], { stdio: "ignore" });
  const proxy = { to: "" };
  const server = createServer({ key: project.read(pem), cert: project.read(`${pem}.crt`) }, (asked, answer) => {
    const onward = request(proxy.to + asked.url, { method: asked.method, headers: asked.headers }, (response) =>
      response.pipe(answer.writeHead(response.statusCode, response.headers)),
    );
    asked.pipe(onward.on("error", () => answer.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(proxy, { url: `https://belay.localhost:${server.address().port}` });
}

describeInBrowser("the review screen", (open) => {
  it("shows a rename, keeps what is typed during a send, and lands from the list only the commit that was read", async () => {
    const lines = Array.from({ length: 30 }, (_, index) => `line ${index}\n`).join("");
    const project = landingProject({ config: { sandbox: "off", checks: [] }, files: { "old.txt": lines } });
    const id = await project.branch(["mv old.txt new.txt; echo more >> new.txt", "touch unseen"], "--title", "Move it");
    const page = await open((await startServer(project)).link, { screen: WIDE });
    await visit(page, `/review/${id}`);
    await sees(page, "It was renamed from old.txt.");
    expect(await page.locator(".file summary").allTextContents()).toEqual(["new.txt+1−0"]);

    const box = page.getByLabel("Message to the agent");
    await page.route("**/tell*", async (route) => {
      await box.pressSequentially(" Later.");
      await route.continue();
    });
    await box.fill("Now.");
    await button(page, "Send").click();
    await sees(page, "The branch has changed since");
    expect(await box.inputValue()).toBe("Later.");

    await visit(page, "/review");
    await button(card(page, "Move it"), "Land").click();
    await sees(page, "It has changed since you read its diff");
    await button(page, "Land this branch").click();
    await sees(page, "Landed 0 of 1");
    expect(project.tree()).toBe("old.txt");
  });

  it("takes comments by keyboard as one follow-up, and lands the work of two projects, behind a TLS proxy", async () => {
    const config = { sandbox: "off", checks: ["! test -e broken"] };
    const files = { "src/sum.js": "const a = 1;\n-- b\n", "test/sum.test.js": "one();\n" };
    const shop = landingProject({ config: { ...config, project: "shop" }, files });
    const site = landingProject({ config: { ...config, project: "site" }, env: { BELAY_HOME: shop.env.BELAY_HOME } });
    const work = "echo 'const a = 2;' > src/sum.js; echo 'two();' >> test/sum.test.js; echo x > 'ä \"b\".txt'";
    const id = await shop.branch([work, "touch mended"], "--title", "Change the sum");
    for (const name of ["one", "other"]) await site.branch(`echo ${name} > a.txt`, "--title", `Say ${name}`);
    const proxy = await tlsProxy(shop);
    const server = await startServer(shop, ["--all", "--url", proxy.url]);
    proxy.to = server.url;
    const page = await open(server.link, { screen: WIDE });

    await page.getByRole("link", { name: "the work that is ready to land" }).click();
    await sees(card(page, "Say one"), "Conflicts with job");
    await page.getByLabel("Project").selectOption("shop");
    await card(page, "Say one").waitFor({ state: "detached" });
    await page.getByRole("link", { name: "Change the sum" }).click();
    await page.locator(".diff-split .token.keyword").first().waitFor();
    expect(await page.locator(".file summary .mono").allTextContents()).toEqual([
      "test/sum.test.js",
      "src/sum.js",
      'ä "b".txt',
    ]);
    expect(await page.locator(".diff-code-delete").allTextContents()).toEqual(["const a = 1;", "-- b"]);

    await button(page.getByRole("navigation", { name: "Changed files" }), "sum.js").press("Enter");
    await tabTo(page, button(page, "Comment on removed line 1"));
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await page.keyboard.type("Why two?");
    await page.keyboard.press("Escape");
    expect(await page.locator(":focus").getAttribute("aria-label")).toBe("Comment on line 1");
    await button(page, "Comment on line 2").click();
    await page.keyboard.type("Assert something.");
    await page.reload();
    await button(page, "Send 2 comments").click();
    await sees(page, "The branch has changed since");
    expect(await button(page, "Land").getAttribute("aria-disabled")).toBe("true");
    expect((await shop.show(id)).messages.map(({ text }) => text)).toEqual([
      expect.stringContaining(
        "src/sum.js:1\n> const a = 2;\nWhy two?\n\ntest/sum.test.js:2\n> two();\nAssert something.",
      ),
    ]);
    await button(page, "Show the new diff").click();
    await sees(page, "mended");

    await visit(page, "/review");
    await card(page, "Say other").waitFor();
    await button(page, "Land all").click();
    await button(page, "Land 3 branches").click();
    for (const text of ["Landed 1 of 1", "Landed 1 of 2", /^conflict$/]) await sees(page, text);
    expect([shop.exists("mended"), site.read("a.txt")]).toEqual([true, "one\n"]);
    await button(card(page, "Say other"), "Discard").click();
    await sees(page.getByRole("dialog"), "refs/belay/discarded");
    await button(page, "Discard the branch").click();
    await button(page, "Done").click();
    await sees(page, "No branch waits to be landed");
  });

  it("shows 500 files on a phone a few at a time, and opens a pull request only for an approver", async () => {
    const setUp = "git init -q --bare ../remote; git remote add origin ../remote";
    const project = landingProject({ config: { sandbox: "off", checks: ["true"] }, setUp });
    project.addProgram("gh", `#!/bin/sh\nexec node '${join(import.meta.dirname, "../kit/gh.mjs")}' "$@"\n`);
    const id = await project.branch(
      "for n in $(seq 100 599); do seq 40 | sed 's/.*/const long_name_of_a_value_& = other_long_name_of_a_value + 1;/' > f$n.js; done",
      "--title",
      "Many",
    );
    const { lead } = await enrol(project);
    const page = await open((await startServer(project)).link, { screen: PHONE });
    await sees(page, "No job needs you");
    await visit(page, `/review/${id}`);
    await page.locator(".diff-unified").first().waitFor();
    expect([await page.locator(".file").count(), await overflowOf(page)]).toEqual([500, 0]);
    expect(await page.locator(".diff").count()).toBeLessThan(5);
    await page.getByText("500 files", { exact: true }).click();
    await button(page, "f599.js").click();
    const last = page.locator(".file").last();
    await sees(last, "long_name_of_a_value_40");
    expect(await hasFocus(last.locator("summary"))).toBe(true);

    await button(page, "Open a pull request").click();
    await page.getByLabel("Credential", { exact: true }).fill(lead);
    await button(page, "Sign in").click();
    await button(page, "Signed in as lead").waitFor();
    await button(page, "Open a pull request").click();
    await button(page, "Push this branch").click();
    await sees(page.getByRole("region", { name: "Landing" }), "https://github.com/owner/name/pull/1");
  });
});
