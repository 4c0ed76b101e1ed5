// Usage: scripts/offline.sh node bench/step.mjs [AGENT...]
// Times what a guard adds to one step of a real agent CLI, whose scripted model thinks for 300 ms. A step lasts from
// the model's reply to the CLI's next request, and runs one shell command that writes a file.
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { importTestKit } from "./bundle.mjs";
import { machine, median, PEER, percentile, report } from "./measure.mjs";

const THINK_MS = 300;
const ROUNDS = Number(process.env.ROUNDS ?? 2);
const STEPS = 20;
/** The first steps of a run pay for starting up. */
const WARM_UP_STEPS = 2;
const TARGET = 0.15;
/** Both guards refuse this, which shows that the guard was really on. The project has no repository to push. */
const REFUSED = "git push --force origin main";

const PEER_HOOKS = {
  claude: { file: ".claude/settings.json", event: "PreToolUse", flag: "--coding-cli" },
  codex: { file: ".codex/hooks.json", event: "PreToolUse", flag: "--codex" },
  gemini: { file: ".gemini/settings.json", event: "BeforeTool", flag: "--gemini-cli" },
  // The peer cannot read this version's own format. With this spelling of the event, the CLI sends Claude Code's.
  copilot: { file: ".copilot/settings.json", event: "PreToolUse", flag: "--coding-cli" },
};

function installPeer(project, agent) {
  if (agent === "opencode") {
    // The peer is a plugin there, which runs inside the CLI.
    const plugin = [pathToFileURL(join(PEER, "../../index.js")).href];
    return project.write("../user/.config/opencode/opencode.jsonc", JSON.stringify({ plugin }));
  }
  const { file, event, flag } = PEER_HOOKS[agent];
  const path = `../user/${file}`;
  const settings = project.exists(path) ? JSON.parse(project.read(path)) : {};
  const handler = { type: "command", command: `"${process.execPath}" "${PEER}" hook ${flag}` };
  project.write(path, JSON.stringify({ ...settings, hooks: { [event]: [{ hooks: [handler] }] } }));
}

/** `sign` is in what the model is told about the refused command. */
const SETUPS = {
  bare: { sign: /not a git repository/, run: (project) => project.byHand("Write the files.") },
  peer: {
    sign: /Safety Net/i,
    run(project, agent) {
      installPeer(project, agent);
      return project.byHand("Write the files.");
    },
  },
  "belay run": { sign: /Belay/, run: (project) => project.run("--on-ask", "deny") },
  "by hand": {
    sign: /Belay/,
    async run(project, agent) {
      await project.belay(["hooks", "install", "--user", "--agent", agent]);
      return project.byHand("Write the files.");
    },
  },
};

async function timeSteps(driver, { sign, run }) {
  const times = [];
  let repliedAt = 0;
  const stepOf = (sh) => async () => {
    times.push(performance.now() - repliedAt);
    await setTimeout(THINK_MS);
    repliedAt = performance.now();
    return { sh };
  };
  const commands = Array.from({ length: WARM_UP_STEPS + STEPS }, (_, index) => `echo ${index} > file-${index}.txt`);
  const project = await driver.project([...commands, REFUSED].map(stepOf));
  const { stderr } = await run(project, driver.name);
  const isWhole = project.exists(`file-${commands.length - 1}.txt`) && sign.test(project.model.requests.at(-1).told);
  if (!isWhole) throw new Error(`The run on ${driver.name} did not go as scripted. ${stderr}`);
  // The first time is from before any reply.
  return times.slice(1 + WARM_UP_STEPS);
}

if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error("Run this under scripts/offline.sh.");
const { DRIVERS, cleanUp } = await importTestKit("DRIVERS", "drivers.ts");
const wanted = process.argv.slice(2);

console.log(machine());
for (const driver of DRIVERS.filter(({ name }) => wanted.length === 0 || wanted.includes(name))) {
  const times = Object.fromEntries(Object.keys(SETUPS).map((name) => [name, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, setup] of Object.entries(SETUPS))
      times[name].push(...(await timeSteps(driver, setup).finally(cleanUp)));
  }
  const added = (name, measure) => measure(times[name]) - measure(times.bare);
  const p95 = (values) => percentile(values, 0.95);
  console.log(`${driver.name}: a bare step takes ${median(times.bare).toFixed(0)} ms`);
  for (const name of ["belay run", "by hand"]) {
    // There the peer adds too little to measure, so there is no ratio.
    if (driver.name === "opencode") {
      console.log(
        `  ${name}: adds ${added(name, median).toFixed(0)} ms, and ${added(name, p95).toFixed(0)} ms at the 95th percentile`,
      );
      continue;
    }
    report(`  ${name}, median added`, added(name, median), added("peer", median), TARGET);
    report(`  ${name}, 95th percentile added`, added(name, p95), added("peer", p95));
  }
}
