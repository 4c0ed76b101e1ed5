import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { buildProgram } from "../src/cli/program.ts";
import { parseShell } from "../src/core/shell/parse.ts";
import { configOf } from "../src/supervisor/config.ts";
import { scriptedAnthropic } from "./kit/anthropic.ts";
import { libraryProject } from "./kit/library.ts";
import { makeProject, ROOT } from "./kit/project.ts";

const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const samplesIn = (language, pages = PAGES) =>
  pages.flatMap((page) =>
    [...readFileSync(join(ROOT, page), "utf8").matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms"))].map(
      ([, code], index) => [page, index + 1, code],
    ),
  );

describe("the manual", () => {
  it.each(samplesIn("js"))("%s, script %i, prints what its comments say", async (_, __, code) => {
    const model = await scriptedAnthropic({});
    const project = await libraryProject({
      env: { ANTHROPIC_BASE_URL: `${model.url}/v1`, ANTHROPIC_API_KEY: "dummy" },
    });
    const opening = code.includes("openBelay")
      ? ""
      : 'import { openBelay } from "belay-agents"; const belay = await openBelay();';
    const printed = [...code.matchAll(/console\.log\(.*; \/\/ (.*)/g)].map(([, line]) => `${line}\n`);
    expect([printed.length > 0, await project.node(opening + code)]).toMatchObject([
      true,
      { code: 0, stderr: "", stdout: printed.join("") },
    ]);
  });

  it("has shell samples of effects that run", async () => {
    const script = samplesIn("sh", ["docs/effects.md"])
      .map(([, , code]) => code)
      .join("");
    const { code, stdout } = await (await libraryProject()).exec(["sh", "-ec", script]);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^(invoice 1042 sent\n){2}.*exit 3\n.*is done/s)]);
  });

  it.each(
    samplesIn("yaml").filter(([, , code]) => !/^(blocked:|# Belay's budget|token_budget|name:|on:|- )/.test(code)),
  )("%s, settings %i, load", (_, __, code) => {
    expect(() => configOf(makeProject({ files: { "belay.yaml": code } }).dir)).not.toThrow();
  });

  // The others would need an agent and a key, so they are put to the real parser and no further.
  it.each(samplesIn("sh"))("%s, commands %i, are ones that exist", async (_, __, code) => {
    const lines = [...code.replaceAll("\\\n", " ").matchAll(/(?:^|\| )\s*(belay .*)/gm)].map(([, line]) =>
      parseShell(line)[0][0].argv.map((word) => word ?? "1"),
    );
    for (const [, ...words] of lines) {
      const program = buildProgram([]);
      const silence = (command) =>
        command.commands.length > 0 ? command.commands.map(silence) : command.action(() => {});
      silence(program);
      await expect(
        program.parseAsync(words.includes("--") ? words.slice(0, words.indexOf("--")) : words, { from: "user" }),
      ).resolves.toBeDefined();
    }
  });
});
