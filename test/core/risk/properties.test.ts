import fc from "fast-check";
import { expect, test } from "vitest";
import { ENTRIES } from "../../../src/core/risk/catalogue.ts";
import { judgeShell } from "./setup.ts";

const RUNS = { seed: 20_260_101, numRuns: 3000 };
const EXAMPLES = ENTRIES.flatMap(({ examples }) => Object.values(examples).flat());
const command = fc.constantFrom(...EXAMPLES);

const quote = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
const doubleQuote = (text: string) => `"${text.replace(/["$`\\]/g, "\\$&")}"`;

const WRAPPINGS: ((text: string) => string)[] = [
  ...[
    "",
    "sudo",
    "env A=1",
    "timeout 5",
    "nohup",
    "xargs",
    "npx",
    "uv run",
    "docker exec a",
    "kubectl exec a --",
    "$SUDO",
  ].map((wrapper) => (text: string) => `${wrapper} sh -c ${quote(text)}`),
  (text) => `bash -lc ${doubleQuote(text)}`,
  (text) => `eval ${quote(text)}`,
  (text) => `find . -exec sh -c ${quote(text.replaceAll("{}", "{''}"))} \\;`,
  (text) => `bash <<'END${text.length}'\n${text}\nEND${text.length}`,
  (text) => `printf %s ${quote(text)} | sh`,
  (text) => `(\n${text}\n)`,
  (text) => `{\n${text}\n} 2>/dev/null | cat`,
  (text) => `echo "$(\n${text}\n)"`,
  (text) => `cat <(\n${text}\n)`,
  (text) => `: \${a:-$(\n${text}\n)}`,
  (text) => `if true; then\n${text}\nfi`,
  (text) => `for n in 1 2; do\n${text}\ndone`,
  (text) => `f${text.length}() {\n${text}\n}; f${text.length}`,
  (text) => `true && ${text}`,
  (text) => `false || ${text}`,
  (text) => `${text}\nls`,
  (text) => text.replace(/^(?!for |if |while |printf )([a-z])([a-z]+ )/, "'$1'\\$2"),
];

function expectNoLower(changed: string, original: string): void {
  const [after, before] = [judgeShell(changed), judgeShell(original)];
  expect(after.grade >= before.grade, `${changed}\n${after.reason}`).toBe(true);
  expect(after.writes || !before.writes, changed).toBe(true);
}

test("wrapping or quoting a command never lowers its grade", () => {
  const wrappings = fc.array(fc.constantFrom(...WRAPPINGS), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(command, wrappings, (text, wraps) =>
      expectNoLower(
        wraps.reduce((inner, wrap) => wrap(inner), text),
        text,
      ),
    ),
    RUNS,
  );
});

test("running a command on another machine never lowers its grade", () => {
  // What is secret or hidden here depends on this machine's folders, so only changes compare.
  for (const text of EXAMPLES.filter((example) => judgeShell(example).writes))
    expectNoLower(`ssh a ${quote(text)}`, text);
});

test("a chain is graded no lower than either of its commands", () => {
  fc.assert(
    fc.property(command, fc.constantFrom(";", "&&", "||", "&", "\n"), command, (first, operator, second) => {
      const chain = `(\n${first}\n) ${operator} ${second}`;
      expectNoLower(chain, first);
      expectNoLower(chain, second);
    }),
    RUNS,
  );
});

test("any text gets a one-line judgement, and never a fault", () => {
  const token = fc.constantFrom(...new Set(EXAMPLES.flatMap((text) => text.split(" "))), ..."(){}[]<>|&;$`'\"\\\n");
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.array(token, { maxLength: 12 }).map((tokens) => tokens.join(" ")),
  );
  fc.assert(
    fc.property(text, (each) => {
      expect(judgeShell(each).reason).not.toMatch(/could not be judged|\n/);
    }),
    RUNS,
  );
});
