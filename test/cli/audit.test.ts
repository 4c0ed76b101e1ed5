import fc from "fast-check";
import { expect, it } from "vitest";
import { keyringOf } from "../../src/host/keys.ts";
import { verifyExport } from "../../src/supervisor/audit/trail.ts";
import { makeProject, scriptedProject } from "../kit/project.ts";

async function exported() {
  const project = scriptedProject([[{ sh: "echo $DEPLOY_TOKEN" }, { sh: "true PASSWORD=hunter22" }, { end: "ok" }]], {
    env: { DEPLOY_TOKEN: "very-secret-value" },
  });
  await project.run();
  await project.run();
  const { stdout } = await project.belay(["audit", "export"]);
  return { project, text: stdout, pem: (await project.belay(["audit", "key"])).stdout };
}

it("an export holds no secret, and verifies on another machine with the public key alone", async () => {
  const { project, text, pem } = await exported();
  expect(text).toContain("[redacted]");
  expect(text).not.toMatch(/very-secret-value|hunter22/);
  project.write("trail.jsonl", text);
  expect((await project.belay(["audit", "verify", "trail.jsonl"])).code).toBe(0);

  const elsewhere = makeProject({
    files: { "trail.jsonl": `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`, "belay.pub": pem },
  });
  expect(
    (await elsewhere.belay(["audit", "verify", "trail.jsonl", "--key", "belay.pub", "--json"])).json,
  ).toMatchObject({ ok: true, chains: 3 });
  expect(elsewhere.exists(elsewhere.env.BELAY_HOME)).toBe(false);
  elsewhere.write("other.pub", (await elsewhere.belay(["audit", "key"])).stdout);
  for (const flags of [[], ["--key", "other.pub"]]) {
    expect(await elsewhere.belay(["audit", "verify", "trail.jsonl", ...flags])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("--key"),
    });
  }
});

it("every removed, swapped, edited or cut line of an export is found, and so is a job removed whole", async () => {
  const { text, pem } = await exported();
  const lines = text.trim().split("\n");
  const keyring = keyringOf([{ pem, file: "key" }]);
  const passes = async (some) =>
    (
      await verifyExport(
        some.map((line, index) => ({ number: index + 1, text: line })),
        keyring,
      )
    ).problems.length === 0;
  expect(await passes(lines)).toBe(true);
  for (const index of lines.keys()) {
    expect(await passes(lines.toSpliced(index, 1)), `removed ${index}`).toBe(false);
    expect(await passes(lines.slice(0, index)), `cut at ${index}`).toBe(false);
    expect(await passes(lines.toSpliced(index, 0, lines[index])), `doubled ${index}`).toBe(false);
    expect(await passes(lines.with(index, lines[index].replace("{", '{"extra":1,'))), `added to ${index}`).toBe(false);
    if (index > 0)
      expect(await passes(lines.toSpliced(index - 1, 2, lines[index], lines[index - 1])), `swapped ${index}`).toBe(
        false,
      );
  }

  const job = JSON.parse(lines[0]).chain;
  const list = JSON.parse(lines.at(-1));
  const others = lines.slice(0, -1).filter((line) => JSON.parse(line).chain !== job);
  expect(await passes([...others, lines.at(-1)])).toBe(false);
  expect(await passes([...others, JSON.stringify({ ...list, heads: list.heads.slice(1) })])).toBe(false);

  const edit = fc.asyncProperty(fc.nat(lines.length - 1), fc.nat(), async (index, offset) => {
    const at = offset % lines[index].length;
    expect(await passes(lines.with(index, `${lines[index].slice(0, at)}§${lines[index].slice(at + 1)}`))).toBe(false);
  });
  await fc.assert(edit, { seed: 7, numRuns: 300 });
});
