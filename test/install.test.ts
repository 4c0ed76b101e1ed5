import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ROOT, tempFolder } from "./kit/project.ts";
import { isWide } from "./kit/wide.ts";

const SOURCES = [
  "package.json",
  "package-lock.json",
  "tsconfig.json",
  ".gitignore",
  "src",
  "dashboard",
  "scripts",
  "examples",
];
// Installing needs the machine's registry settings, so the environment is kept.
const ENV = { ...process.env, npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_fund: "false" };

const USER_PROGRAM = `import * as library from "belay-agents";
const belay = await library.openBelay();
const { job, value } = await belay.supervise({ prompt: "Count." }, () =>
  belay.effect({ id: "a", payload: { text: "abc" }, grade: "R0" }, ({ text }) => text.length),
);
// @ts-expect-error The result is known to be a number.
value satisfies string | undefined;
console.log(Object.keys(library).join(), value, job.state);
await belay.close();
`;

const AI_PROGRAM = `import { generateText, type InferToolOutput, jsonSchema, tool, wrapLanguageModel } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { openBelay } from "belay-agents";
import { belayMiddleware, guardTool } from "belay-agents/ai";
const belay = await openBelay();
const inputSchema = jsonSchema<{ text: string }>({ type: "object" });
const count = guardTool(belay, "count", tool({ inputSchema, execute: async ({ text }) => text.length }), {
  actionId: (input) => input.text,
});
3 satisfies InferToolOutput<typeof count>;
// @ts-expect-error The result is known to be a number.
"3" satisfies InferToolOutput<typeof count>;
// @ts-expect-error The input is known to have no such field.
() => guardTool(belay, "count", count, { actionId: (input) => input.absent });
() => guardTool<{ text: string }, number>(belay, "count", count);
const mock = new MockLanguageModelV3({
  doGenerate: {
    content: [{ type: "text", text: "Hello." }],
    finishReason: { unified: "stop", raw: undefined },
    usage: {
      inputTokens: { total: 5, noCache: 5, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: 2, text: 2, reasoning: 0 },
    },
    warnings: [],
  },
});
const model = wrapLanguageModel({ model: mock, middleware: belayMiddleware(belay, { fallback: mock }) });
const { job, value } = await belay.supervise({ prompt: "Go." }, () =>
  generateText({ model, tools: { count }, prompt: "Go." }),
);
console.log(value?.text, job.usage.tokens);
await belay.close();
`;

/** AI SDK 7 gives each tool a context of its own type, which guarding must keep. */
const CONTEXT_TYPES = `
const contextSchema = jsonSchema<{ user: string }>({ type: "object" });
const greet = guardTool(belay, "greet", tool({ inputSchema, contextSchema, execute: (_, { context }) => context.user }));
() => generateText({ model, prompt: "", tools: { greet }, toolsContext: { greet: { user: "Ann" } } });
// @ts-expect-error The user is known to be a string.
() => generateText({ model, prompt: "", tools: { greet }, toolsContext: { greet: { user: 7 } } });
`;

/** The version that the other tests use, which npm has in its cache. */
function versionOf(name) {
  return JSON.parse(readFileSync(join(ROOT, "node_modules", name, "package.json"), "utf8")).version;
}

/** Type-checks a user's program, runs it, and gives what it prints. */
function compileAndRun(folder, source, ...flags) {
  writeFileSync(join(folder, "user.mts"), source);
  const compiler = join(ROOT, "node_modules/.bin/tsc");
  run(folder, compiler, "user.mts", "--strict", "--module", "nodenext", "--target", "es2022", ...flags);
  return run(folder, "env", `BELAY_HOME=${join(folder, "state")}`, "node", "user.mjs");
}

function run(cwd, program, ...args) {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env: ENV, encoding: "utf8" });
  expect(status, stderr + stdout).toBe(0);
  return stdout.trim();
}

/** As the README says: in a clone that has its dependencies. */
function packedFile(checkout) {
  symlinkSync(join(ROOT, "node_modules"), join(checkout, "node_modules"));
  return join(checkout, run(checkout, "npm", "pack", "--silent").split("\n").at(-1));
}

function gitUrl(checkout) {
  run(
    checkout,
    "sh",
    "-c",
    "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm copy",
  );
  return `git+file://${checkout}`;
}

it.each([
  { source: "a packed file", specOf: packedFile, sdk: versionOf("ai-7"), program: AI_PROGRAM + CONTEXT_TYPES },
  // For this one, npm installs all the development dependencies again.
  ...(isWide ? [{ source: "a git URL", specOf: gitUrl, sdk: versionOf("ai"), program: AI_PROGRAM }] : []),
])(
  "an install from $source runs the demo, and type-checks and runs the library, alone and beside AI SDK $sdk",
  ({ specOf, sdk, program }) => {
    const [checkout, outside] = [tempFolder(), tempFolder()];
    for (const name of SOURCES) cpSync(join(ROOT, name), join(checkout, name), { recursive: true });
    run(outside, "npm", "install", "--prefix", ".", specOf(checkout));
    expect(JSON.parse(run(outside, "node_modules/.bin/belay", "demo", "--json")).signal).toBe("loop");

    expect(["ai", "@langchain"].filter((name) => existsSync(join(outside, "node_modules", name)))).toEqual([]);
    expect(compileAndRun(outside, USER_PROGRAM)).toBe("BelayError,confine,openBelay 3 done");

    run(outside, "npm", "install", "--prefix", ".", "--strict-peer-deps", `ai@${sdk}`);
    // The SDK's own declarations need type packages that it does not install.
    expect(compileAndRun(outside, program, "--skipLibCheck")).toBe("Hello. 7");
  },
  900_000,
);
