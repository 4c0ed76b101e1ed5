import { spawnSync } from "node:child_process";
import { cpSync, existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ROOT, tempFolder } from "./kit/project.ts";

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

function run(cwd, program, ...args) {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env: ENV, encoding: "utf8" });
  expect(status, stderr).toBe(0);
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
  ["a packed file", packedFile],
  ["a git URL", gitUrl],
])(
  "an install from %s runs the demo, and type-checks and runs the library, outside the checkout",
  (_, specOf) => {
    const [checkout, outside] = [tempFolder(), tempFolder()];
    for (const name of SOURCES) cpSync(join(ROOT, name), join(checkout, name), { recursive: true });
    run(outside, "npm", "install", "--prefix", ".", specOf(checkout));
    expect(JSON.parse(run(outside, "node_modules/.bin/belay", "demo", "--json")).signal).toBe("loop");

    expect(["ai", "@langchain"].filter((name) => existsSync(join(outside, "node_modules", name)))).toEqual([]);
    writeFileSync(join(outside, "user.mts"), USER_PROGRAM);
    run(
      outside,
      join(ROOT, "node_modules/.bin/tsc"),
      "user.mts",
      "--strict",
      "--module",
      "nodenext",
      "--target",
      "es2022",
    );
    const printed = run(outside, "env", `BELAY_HOME=${join(outside, "state")}`, "node", "user.mjs");
    expect(printed).toBe("BelayError,confine,openBelay 3 done");
  },
  300_000,
);
