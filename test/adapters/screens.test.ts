import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readScreen as claude } from "../../src/agents/claude/screen.ts";
import { readScreen as codex } from "../../src/agents/codex/screen.ts";
import { readScreen as gemini } from "../../src/agents/gemini/screen.ts";
import { linesOf, readAnyScreen } from "../../src/agents/screen.ts";

const READERS = { claude, codex, gemini };
/** Captured from the pinned CLIs with `tmux capture-pane -p -e`. Each file's name starts with its state. */
const SCREENS = join(import.meta.dirname, "../fixtures/screens");
const namesOf = (cli) => readdirSync(join(SCREENS, cli));
const screenOf = (cli, name) => readFileSync(join(SCREENS, cli, name), "utf8");

describe.each(Object.entries(READERS))("the screen of %s", (cli, readScreen) => {
  it.each(namesOf(cli))("reads %s", (name) => {
    expect(readScreen(screenOf(cli, name))).toBe(name.split("-")[0]);
  });

  it.each(["", "$ ", "❯ ", "› ", " > ", "Password:"])("does not recognise %j", (text) => {
    expect(readScreen(text)).toBe("dialog");
  });

  it("does not recognise an input that was left above a shell's prompt", () => {
    expect(readScreen(`${screenOf(cli, "idle-fresh-80x24.txt")}Killed\n$ `)).toBe("dialog");
  });

  it("takes no other CLI's screen for idle", () => {
    const others = Object.keys(READERS).filter((other) => other !== cli);
    const states = others.flatMap((other) => namesOf(other).map((name) => readScreen(screenOf(other, name))));
    expect(states).not.toContain("idle");
  });
});

describe("the screen of an unknown agent", () => {
  it.each([
    "Run the tests? (y/n)",
    "Add a.ts to the chat? (Y)es/(N)o [Yes]:",
    "Install it [Y/n] ",
    "Do you want to keep these edits?",
    "Allow this command?",
    "Press Enter to go on",
    "[sudo] password for ada: ",
    "Pick one\n\x1b[1m❯ 1. Red\x1b[0m\n  2. Green\n\n\n",
    "Pick one\n  Red\n❯ Green",
    "│ ● Red   │\n│ ○ Green │",
  ])("sees a question in %j", (text) => {
    expect(readAnyScreen(text)).toBe("dialog");
  });

  it.each([
    "",
    "> ",
    "Done.\n❯ ",
    "> Fix it\nFixed.\n> ",
    "1. Read\n2. Edit\n> ",
    `Go on? (y/n) y\n${"ok\n".repeat(8)}> `,
  ])("sees none in %j", (text) => {
    expect(readAnyScreen(text)).toBe("idle");
  });

  it.each(Object.keys(READERS))("sees the permission and trust dialogs of %s", (cli) => {
    const names = namesOf(cli).filter((name) => /^dialog-(permission|trust)/.test(name));
    expect(names.map((name) => readAnyScreen(screenOf(cli, name)))).toEqual(Array(4).fill("dialog"));
  });
});

it("follows dim text across lines, and takes no colour for it", () => {
  const lines = linesOf("\x1b[38;5;2ma\x1b[2mb\n\n\x1b[38;2;0;0;0mc\x1b[0;1md");
  expect(lines).toMatchObject([
    { solid: "a", dim: "b" },
    { solid: "d", dim: "c" },
  ]);
});
