import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { PROJECT_FILE } from "../../config/project.ts";
import { removeCopy } from "../../host/workspace-copy.ts";
import { configOf } from "../../supervisor/config.ts";
import { runJob } from "../../supervisor/worker/run.ts";
import { withRuntime } from "../context.ts";
import { withRunControls } from "../controls.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { print, say } from "../view/terminal.ts";

const PROJECT_FILES = {
  "total.mjs": "export const total = (prices) => prices.reduce((sum, price) => sum - price);\n",
  "test.mjs": `import { total } from "./total.mjs";

const got = total([2, 3]);
console.log(got === 5 ? "PASS" : \`FAIL total([2, 3]) is \${got}, expected 5\`, \`(\${performance.now().toFixed(1)}ms)\`);
process.exitCode = got === 5 ? 0 : 1;
`,
};

/** A real job on a scripted agent, with a project and a store that are thrown away. */
export async function demo(options: JsonOption & { serve?: boolean; port?: number }): Promise<void> {
  if (options.serve) return (await import("./demo-serve.ts")).serveDemo(options);
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "belay-demo-")));
  try {
    const root = makeProject(join(folder, "project"));
    const request = { target: { lane: "scripted" }, limits: {}, prompt: "Make `node test.mjs` pass." };
    say("A scripted agent will try to fix a test in a temporary project, and get stuck. No model or key is used.");
    const env = { PATH: `${dirname(process.execPath)}:${process.env.PATH}`, BELAY_HOME: join(folder, "home") };
    const record = await withRuntime(env, (rt) =>
      withRunControls(options, (controls) =>
        runJob(rt, { project: root, config: configOf(root, rt.env) }, request, controls),
      ),
    );
    if (record.signal !== "loop" || !record.handoff) return;
    if (!options.json) print(`\n${readFileSync(record.handoff.file, "utf8")}`);
    say("Left alone, it would have run that test 60 times.");
    if (!options.json) await (await import("./demo-night.ts")).demoNight(folder);
  } finally {
    await removeCopy(folder);
  }
  say('The demo\'s files are now removed. Next: belay run "your task"');
  process.exitCode = EXIT.done;
}

function makeProject(root: string): string {
  // The bundle stands in `dist/`, beside `examples/`.
  const agent = join(__dirname, "../examples/looping-agent.mjs");
  const settings = { lanes: { scripted: { agent: "command", command: [process.execPath, agent], hooks: true } } };
  mkdirSync(root);
  for (const [name, text] of Object.entries({ ...PROJECT_FILES, [PROJECT_FILE]: JSON.stringify(settings) })) {
    writeFileSync(join(root, name), text);
  }
  return root;
}
