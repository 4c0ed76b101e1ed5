import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { buildProgram } from "../src/cli/program.ts";
import { parseShell } from "../src/core/shell/parse.ts";
import { configOf } from "../src/supervisor/config.ts";
import { scriptedAnthropic } from "./kit/anthropic.ts";
import { libraryProject } from "./kit/library.ts";
import { makeProject, ROOT } from "./kit/project.ts";

const MANUAL = readdirSync(join(ROOT, "docs"), { recursive: true })
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);
const PAGES = ["README.md", "CHANGELOG.md", ...MANUAL];
const proseOf = (page) => readFileSync(join(ROOT, page), "utf8").replace(/^ *```.*?^ *```/gms, "");
/** The anchors that GitHub gives a page's headings. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
const linksOf = (page) =>
  [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    from: page,
    to: path === "" ? page : join(dirname(page), path),
    anchor,
  }));
const belayLinesIn = (code) =>
  [...code.replaceAll("\\\n", " ").matchAll(/(?:^|\| )\s*(belay .*)/gm)].map(([, line]) => line);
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
    const script = samplesIn("sh", ["docs/guides/effects.md"])
      .map(([, , code]) => code)
      .join("");
    const { code, stdout } = await (await libraryProject()).exec(["sh", "-ec", script]);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^(invoice 1042 sent\n){2}.*exit 3\n.*is done/s)]);
  });

  it.each(
    samplesIn("yaml").filter(([, , code]) => !/^(blocked:|# Belay's budget|token_budget|name:|on:|- )/.test(code)),
  )("%s, settings %i, load", (_, __, code) => {
    expect(() => configOf(makeProject({ files: { "belay.yaml": code } }).dir, process.env)).not.toThrow();
  });

  // The others would need an agent and a key, so they are put to the real parser and no further.
  const commands = samplesIn("sh").flatMap(([page, , code]) => belayLinesIn(code).map((line) => [page, line]));
  it.each(commands)("%s has a command that exists: %s", async (_, line) => {
    const [, ...words] = parseShell(line)[0][0].argv.map((word) => word ?? "1");
    const program = buildProgram([]);
    const silence = (command) =>
      command.commands.length > 0 ? command.commands.map(silence) : command.action(() => {});
    silence(program);
    const ownWords = words.includes("--") ? words.slice(0, words.indexOf("--")) : words;
    await expect(program.parseAsync(ownWords, { from: "user" })).resolves.toBeDefined();
  });

  it("has no link to a missing file or heading", () => {
    const links = PAGES.flatMap(linksOf);
    const isBroken = ({ to, anchor }) => !existsSync(join(ROOT, to)) || (anchor && !anchorsOf(to).includes(anchor));
    expect(links.length).toBeGreaterThan(MANUAL.length);
    expect(links.filter(isBroken)).toEqual([]);
  });

  it("lists every page in its index", () => {
    const listed = ["docs/README.md", ...linksOf("docs/README.md").map(({ to }) => to)];
    expect(MANUAL.filter((page) => !listed.includes(page))).toEqual([]);
  });

  it("has every page that the code and the examples name", () => {
    const named = execFileSync("grep", ["-rhoE", "docs/[a-z/-]+\\.md", "src", "examples"], {
      cwd: ROOT,
      encoding: "utf8",
    });
    expect(
      named
        .trimEnd()
        .split("\n")
        .filter((page) => !MANUAL.includes(page)),
    ).toEqual([]);
  });
});
