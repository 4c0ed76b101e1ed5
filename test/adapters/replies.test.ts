// What each CLI is told for every pair of hook event and verdict. A run that Belay launches and the hooks that a person
// installs differ on purpose, so a change to replies.txt must be read with the CLI's own hook contract beside it.
import { expect, it } from "vitest";
import { HOOK_EVENTS as CLAUDE_EVENTS } from "../../src/agents/claude/tools.ts";
import { HOOK_EVENTS as CODEX_EVENTS } from "../../src/agents/codex/tools.ts";
import { HOOK_EVENTS as COPILOT_EVENTS } from "../../src/agents/copilot/tools.ts";
import { HOOK_EVENTS as GEMINI_EVENTS } from "../../src/agents/gemini/tools.ts";
import { eventsIn } from "../../src/agents/hooks.ts";
import { AGENTS } from "../../src/agents/index.ts";
import { HOOK_EVENTS as OPENCODE_EVENTS } from "../../src/agents/opencode/tools.ts";
import { tempFolder } from "../kit/project.ts";

const EVENTS = {
  claude: CLAUDE_EVENTS,
  codex: CODEX_EVENTS,
  gemini: GEMINI_EVENTS,
  opencode: OPENCODE_EVENTS,
  copilot: COPILOT_EVENTS,
};

const OF_GUARD = {
  allow: { verdict: "allow" },
  warn: { verdict: "allow", warning: "WARNING" },
  deny: { verdict: "deny", reason: "REASON" },
  stop: { verdict: "stop", reason: "REASON" },
};

/** Only an agent that a person started gets these. */
const FOR_PERSON = {
  pass: { verdict: "pass" },
  tell: { verdict: "pass", warning: "WARNING", notice: "NOTICE" },
  ask: { verdict: "ask", reason: "REASON" },
};

function payloadOf(event) {
  // The CLIs name the tool in one of two ways.
  const use = { tool_name: "any", tool_input: {}, input: { tool: "any" } };
  return { hook_event_name: event, session_id: "s", cwd: "/p", ...use };
}

async function launchedReply(name, event, response) {
  const home = tempFolder();
  const endpoint = { url: "http://127.0.0.1:1", token: "t" };
  const launch = { lane: { args: [] }, cwd: home, env: { HOME: home }, scratch: tempFolder(), endpoint };
  const running = await AGENTS[name].open({ ...launch, brief: "Go.", message: null, isNearLimit: () => false });
  return (await running.hook(payloadOf(event))).reply(response);
}

async function installedReply(name, event, response) {
  const options = { env: { HOME: tempFolder() }, sinceMs: 0, isNearLimit: () => false };
  const reader = (await AGENTS[name].installedHooks()).openReader(options);
  return (await reader.read(payloadOf(event))).reply(response);
}

it("answers every event with every verdict as the table says", async () => {
  const kinds = [
    ["launched", OF_GUARD, launchedReply],
    ["installed", { ...OF_GUARD, ...FOR_PERSON }, installedReply],
  ];
  const lines = [];
  for (const [name, table] of Object.entries(EVENTS)) {
    for (const [kind, responses, reply] of kinds) {
      for (const [event] of eventsIn(table, kind)) {
        lines.push(`\n${name}, ${kind}, ${event}`);
        for (const [label, response] of Object.entries(responses))
          lines.push(`  ${label.padEnd(5)} ${JSON.stringify(await reply(name, event, response))}`);
      }
    }
  }
  await expect(`${lines.join("\n").trim()}\n`).toMatchFileSnapshot("replies.txt");
});
