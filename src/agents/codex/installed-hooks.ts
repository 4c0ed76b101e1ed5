import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { resultOf } from "../../core/calls.ts";
import { BelayError } from "../../core/errors.ts";
import { type JsonObject, stringOf } from "../../core/json.ts";
import { eventsIn } from "../hook-events.ts";
import type { InstalledHookEvent, InstalledHookResponse, InstalledHooks } from "../installed-hooks.ts";
import { permission, telling } from "../replies.ts";
import { callOf, outcomeOf } from "./calls.ts";
import { findDepth, findExitCode, usageSince } from "./lookup.ts";
import { userFolder } from "./paths.ts";
import { denial } from "./replies.ts";
import { hookProblem, isTrusted } from "./settings.ts";
import { HOOK_EVENTS } from "./tools.ts";

/** Advice added to each refusal. Codex would run a call whose hook answers `ask`, and no reply can end its turn. */
const NEXT_STEP = {
  ask: " It needs a person: ask the user to run it themselves, and do not try another way.",
  deny: "",
  stop: " Stop, and end your turn.",
};
/** The longest that Codex lets a hook delay its exit. */
const CLOSING_TIMEOUT_S = 3;
const CLOSING_EVENTS = ["Interrupt", "SessionEnd"];

export const installedHooks: InstalledHooks = {
  settingsFile: (where, env) => join(where === "user" ? userFolder(env) : join(where.root, ".codex"), "hooks.json"),
  handlers({ gate, report }, timeoutMs) {
    // Exit code 2 is a denial only with something on stderr.
    const commands = { gate: `{ ${gate}; } || { echo 'Belay could not check this call.' >&2; exit 2; }`, report };
    const handlers = eventsIn(HOOK_EVENTS, "installed").map(([event, mode]) => {
      const timeout = CLOSING_EVENTS.includes(event) ? CLOSING_TIMEOUT_S : Math.ceil(timeoutMs / 1000);
      return [event, { type: "command", command: commands[mode], timeout }];
    });
    return Object.fromEntries(handlers);
  },
  afterInstall:
    "Start Codex, trust the project, and trust Belay's hooks under /hooks. Until then Codex skips them without a word.",
  allowsComments: false,
  hookProblem,
  isTrusted,
  read(payload) {
    const [conversation, cwd] = [stringOf(payload.session_id), stringOf(payload.cwd)];
    if (!conversation || !cwd || !stringOf(payload.hook_event_name))
      throw new BelayError("bad_input", "A Codex hook needs `session_id`, `cwd` and `hook_event_name`.");
    return {
      conversation,
      cwd,
      event: eventOf(payload),
      usage: (cursor) => usageSince(payload, cursor),
      reply: (response) => replyTo(payload.hook_event_name, response),
      reportsDenials: false,
    };
  },
  readScreen: async (text) => (await import("./screen.ts")).readScreen(text),
  willRunHooks(startedAtMs, root, env) {
    // Codex reads its hooks once, as it starts.
    const wasRead = (file: string): boolean =>
      (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) < startedAtMs + 1000;
    const files = [installedHooks.settingsFile({ root }, env), installedHooks.settingsFile("user", env)];
    return (
      !hookProblem(root, env) &&
      files.some((file) => wasRead(file) && isTrusted(file, env) && readFileSync(file, "utf8").includes(" hook codex"))
    );
  },
  sessionFlag: "--no-daemon",
  reportsInterrupts: true,
  // As in a launched run, Codex's own sandbox is off. It would refuse what Belay has allowed, and cut `belay` commands
  // off from their job.
  interactive: ({ command, args, model }, conversation, handlers) =>
    handlers
      ? null
      : [
          ...(command ?? ["codex"]),
          ...(conversation ? ["resume", conversation] : []),
          ...["--no-daemon", "-s", "danger-full-access"],
          ...args,
          ...(model ? [`--model=${model}`] : []),
        ],
  denial,
  probe: (command, cwd) => ({
    session_id: "belay-probe",
    transcript_path: null,
    cwd,
    hook_event_name: "PreToolUse",
    tool_name: "Bash",
    tool_input: { command },
    tool_use_id: "belay-probe",
  }),
};

function eventOf(payload: JsonObject): InstalledHookEvent["event"] {
  switch (payload.hook_event_name) {
    case "UserPromptSubmit":
      return payload.agent_id ? { type: "ignored" } : { type: "prompt", text: stringOf(payload.prompt) ?? "" };
    case "PreToolUse":
      return { type: "call", call: callOf(payload, findDepth(payload)) };
    case "SessionStart":
      return { type: "ready" };
    case "PermissionRequest":
      return { type: "permission", call: callOf(payload, findDepth(payload)) };
    case "PostToolUse": {
      const { output, ok } = outcomeOf(payload, findExitCode(payload));
      const call = callOf(payload, findDepth(payload));
      return { type: "results", results: [{ type: "result", call, result: resultOf(output, { ok }) }] };
    }
    case "Stop":
    case "Interrupt":
    case "SessionEnd":
      return payload.agent_id
        ? { type: "ignored" }
        : {
            type: "turn_end",
            answer: payload.hook_event_name === "Stop" ? (stringOf(payload.last_assistant_message) ?? "") : null,
          };
    default:
      return { type: "ignored" };
  }
}

function replyTo(event: unknown, response: InstalledHookResponse): JsonObject {
  const reachesModel = event === "PreToolUse" || event === "PostToolUse" || event === "UserPromptSubmit";
  if (event === "PermissionRequest") return permission(response);
  if (!("reason" in response)) {
    const shown = response.notice ? { systemMessage: response.notice } : {};
    return { ...shown, ...telling(event, reachesModel ? response.warning : undefined) };
  }
  const reason = response.reason + NEXT_STEP[response.verdict];
  if (event === "PreToolUse") return denial(reason);
  return { systemMessage: response.reason, ...telling(event, reachesModel ? reason : undefined) };
}
