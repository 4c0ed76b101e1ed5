import { parse } from "acorn";
import fc from "fast-check";
import { expect, it } from "vitest";
import { callsIn } from "../../src/agents/codex/past-script-calls.ts";

const RUNS = { seed: 15, numRuns: 300 };
const UNKNOWN = undefined;
const commandsIn = (script) => callsIn(script)?.map(({ argument }) => argument?.cmd);

// This comes first: once acorn has met any other error in this process, a stack overflow can no longer abort Node.
it.each([
  ["templates", `${"`${".repeat(5000)}1${"}`".repeat(5000)}`],
  ["indexes", `${"a[".repeat(5000)}1${"]".repeat(5000)}`],
  ["fields", `a${".b".repeat(50_000)}`],
])("a script with %s nested too deeply cannot be read", (_, script) => {
  expect(callsIn(script)).toBeNull();
});

it.each([
  ['await tools.run({"cmd":"a"}); await tools["run"]({ cmd: \'b\', })', ["a", "b"]],
  ['await Promise.all([tools.run({ cmd: "a" }), tools?.run({ cmd: `b` })])', ["a", "b"]],
  ['const dir = "src"\nconst cmd = `ls ${dir}/` + "x"\ntext(await tools.run({ cmd }))', ["ls src/x"]],
  ['const cmd = "a"\nnotify(cmd)\nawait tools.run({ cmd })', ["a"]],
  ['const a = "x", b = "y"; tools.run({ cmd: a + b })', ["xy"]],
  ["tools.run({ cmd: String.raw`grep '\\d'` })", ["grep '\\d'"]],
  ['tools.run({ cmd: ["a", "b"].join(" && ") })', ["a && b"]],
  ['const base = { cmd: "a" }; tools.run({ ...base, tty: true })', ["a"]],
  ['for (const cmd of ["a", "b"]) { text(await tools.run({ cmd })); }', ["a", "b"]],
  ['for (const cmd of ["a", "b"]) await tools.run({ cmd }); tools.run({ cmd: "c" })', ["a", "b", "c"]],
  [
    'const all = [["x", "a"], ["y", "b"]]; all.map(async ([name, cmd]) => [name, await tools.run({ cmd })])',
    ["a", "b"],
  ],
  [
    'const all = [{ line: "a" }]; all.map(({ line: cmd }) => tools.run({ cmd })); all.map(e => tools.run({ cmd: e.line }))',
    ["a", "a"],
  ],
  ['text(`${(await tools.run({ cmd: "a" })).output}`)', ["a"]],
  ['const quote = /["\']/g, half = 4 / 2; tools.run({ cmd: "a" })', ["a"]],
  ['// tools.run({ cmd: "a" })\n/* tools.run() */ text("tools.run()"); other.tools.run()', []],
  ['if (x) /"/.test(y); return await tools.run({ cmd: "a" })', ["a"]],
  ['["a", "b"].forEach(function (cmd, n) { tools.run({ cmd: cmd + n }) })', ["a0", "b1"]],
  ['const job = { all: ["a", "b"] }; for (const cmd of job.all) out[cmd] = await tools.run({ cmd })', ["a", "b"]],
  ['const cmd = "a", same = (cmd) => cmd; { const cmd = "b" } tools.run({ ["cmd"]: cmd })', ["a"]],
  ['let cmd = "a"; [cmd] = more; tools.run({ cmd })', [UNKNOWN]],
  ['const cmd = "a"; try {} catch (cmd) { tools.run({ cmd }) }', [UNKNOWN]],
  ["tools.run({ cmd: `rm ${found}` })", [UNKNOWN]],
  ['tools.run({ cmd: ok ? "a" : "b" })', [UNKNOWN]],
  ['tools.run({ cmd: "a".replace("a", "b") })', [UNKNOWN]],
  ['tools.run({ cmd: "a", ...more })', [UNKNOWN]],
  ['let cmd = "a"; if (x) { cmd += " -f" } tools.run({ cmd })', [UNKNOWN]],
  ['const all = []; all.push("a"); for (const cmd of all) tools.run({ cmd })', [UNKNOWN]],
  ['const cmd = "a"; async function go(cmd) { return tools.run({ cmd }) }', [UNKNOWN]],
  ['["a"].filter(keep).map((cmd) => tools.run({ cmd }))', [UNKNOWN]],
  ["const { run } = tools; run()", [UNKNOWN]],
])("%s runs %j", (script, commands) => {
  expect(commandsIn(script)).toEqual(commands);
});

it.each(['tools.run({ cmd: "a', "tools.run(]", "(".repeat(5000)])("script %# cannot be read", (script) => {
  expect(callsIn(script)).toBeNull();
});

it("any command comes back as it was written, in each kind of quote", () => {
  const spellings = [
    (text) => JSON.stringify(text),
    (text) => `'${JSON.stringify(text).slice(1, -1).replaceAll("'", "\\'")}'`,
    (text) => `\`${text.replace(/[\\`$]/g, "\\$&")}\``,
    (text) => `"${[...text].map((char) => `\\u{${char.codePointAt(0).toString(16)}}`).join("")}"`,
  ];
  const tricky = fc.constantFrom("'", '"', "`", "\\", "${", "}", "\n", "//", "/*", "tools.run(", "한", "🙂", " ");
  const command = fc.oneof(fc.string(), fc.string({ unit: tricky }));
  const property = fc.property(
    fc.array(command, { maxLength: 4 }),
    fc.constantFrom(...spellings),
    (commands, spell) => {
      const script = commands.map((each) => `text(await tools.run({ cmd: ${spell(each)} }));`).join("\n");
      expect(commandsIn(script)).toEqual(commands);
    },
  );
  fc.assert(property, RUNS);
});

function isJavaScript(script) {
  try {
    parse(script, { ecmaVersion: "latest" });
    return true;
  } catch {
    return false;
  }
}

it("no code before a call hides it, unless the script is not JavaScript", () => {
  const words = "const for of map function tools . = => + , ; x cmd 1 'a' () [] {} ([x]) (x=>x) `a${x}` ... :".split(
    " ",
  );
  const property = fc.property(fc.array(fc.constantFrom(...words), { maxLength: 14 }), (before) => {
    const script = `${before.join(" ")};\ntools.run({ cmd: "a" })`;
    if (isJavaScript(script)) expect(commandsIn(script).at(-1)).toBe("a");
    else expect(callsIn(script)).toBeNull();
  });
  // Most of these scripts do not parse, so it takes more runs to meet enough that do.
  fc.assert(property, { ...RUNS, numRuns: 3000 });
});

it("a script that would unfold without end gives a bounded answer", () => {
  const loops = `const a = [1, 2, 3, 4, 5, 6, 7, 8, 9]; ${"for (const i of a) {".repeat(30)} tools.run() ${"}".repeat(30)}`;
  expect(callsIn(loops).length).toBeLessThan(600);
  const doubling = Array.from({ length: 60 }, (_, n) => `const a${n + 1} = a${n} + a${n};`).join("");
  expect(commandsIn(`const a0 = "x"; ${doubling} tools.run({ cmd: a60 })`)).toEqual([UNKNOWN]);
});
