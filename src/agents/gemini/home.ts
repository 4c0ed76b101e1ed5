import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { BelayError } from "../../core/errors.ts";
import { type JsonObject, objectOf, objectsOf } from "../../core/json.ts";
import { shellQuote } from "../../core/text.ts";
import type { Launch } from "../agent.ts";
import { eventsIn } from "../hooks.ts";
import { relayCommand } from "../relay.ts";
import { HOOK_TIMEOUT_MS } from "../timeouts.ts";
import { settingsFile, trustFile, userFolder } from "./paths.ts";
import { INSTALLED_HOOK, replyTo } from "./replies.ts";
import { hooksTurnedOff, isTrusted, overridingFiles, readSettings } from "./settings.ts";
import { HOOK_EVENTS } from "./tools.ts";

const NO_ANSWER = "Belay did not answer, so this run ends here.";

/** Conversations and checkpoints. They must outlive the temporary home, even on the CLI's first run. */
const LASTING_FOLDERS = ["tmp", "history"];
const BESIDE_USER_FOLDER = [".agents", ".env"];

/** The CLI has no flag for hooks, so a launch gets a home that is the user's in all but its settings file. */
export function makeHome(launch: Launch): string {
  const problem = launchProblem(launch);
  if (problem) throw new BelayError("bad_config", problem);
  const settings = launchSettings(launch, readSettings(settingsFile("user", launch.env)));
  const theirs = resolve(launch.cwd, userFolder(launch.env));
  const home = join(launch.scratch, "gemini");
  const ours = join(home, ".gemini");
  for (const name of LASTING_FOLDERS) mkdirSync(join(theirs, name), { recursive: true, mode: 0o700 });
  mkdirSync(ours, { recursive: true });
  for (const name of readdirSync(theirs))
    if (name !== "settings.json") symlinkSync(join(theirs, name), join(ours, name));
  for (const name of BESIDE_USER_FOLDER) {
    const original = join(dirname(theirs), name);
    if (existsSync(original)) symlinkSync(original, join(home, name));
  }
  writeFileSync(join(ours, "settings.json"), JSON.stringify(settings), { mode: 0o600 });
  return home;
}

/** Caught before the launch, since a CLI without hooks could run a call in the moment that it takes to stop it. */
function launchProblem({ cwd, env }: Launch): string | null {
  if (isTrusted(cwd, env) === false)
    return `${trustFile(env)} marks this folder as not trusted, and Gemini CLI runs no hooks in such a folder. Trust it there, or use another agent.`;
  return hooksTurnedOff(overridingFiles(cwd, env));
}

function launchSettings({ endpoint, sandboxed, ownSandbox }: Launch, user: JsonObject): JsonObject {
  const silence = replyTo("BeforeTool", { verdict: "stop", reason: NO_ANSWER });
  // The CLI runs a call whose hook was killed. So the hook's shell outlives a stop, and answers for a relay that cannot.
  const fallback = `printf %s ${shellQuote(JSON.stringify(silence))}`;
  const gate = `trap : TERM INT HUP; ${relayCommand("gate", silence)} || ${fallback}`;
  const report = relayCommand("report");
  const commands = { gate, report };
  const handler = {
    type: "command",
    // Any settings file can disable a hook whose name it knows.
    name: `belay-${randomUUID()}`,
    timeout: HOOK_TIMEOUT_MS,
    // The CLI may be set to keep tokens out of a hook's inherited environment, and always is on GitHub Actions.
    env: { BELAY_URL: endpoint.url, BELAY_TOKEN: endpoint.token },
  };
  const theirs = objectOf(user.hooksConfig).enabled === false ? {} : objectOf(user.hooks);
  const hooks = eventsIn(HOOK_EVENTS, "launched").map(([event, mode]) => [
    event,
    [...objectsOf(theirs[event]), { hooks: [{ ...handler, command: commands[mode] }] }],
  ]);
  return {
    ...user,
    hooks: { ...theirs, ...Object.fromEntries(hooks) },
    // Installed hooks know a launched run by its variables, which the CLI may keep from them.
    hooksConfig: {
      ...objectOf(user.hooksConfig),
      enabled: true,
      disabled: [objectOf(user.hooksConfig).disabled ?? [], INSTALLED_HOOK].flat(),
    },
    // Its detector ignores results, so it ends healthy polling too, and it calls that a success.
    model: { ...objectOf(user.model), disableLoopDetection: true },
    // Its own sandbox takes no lists: `tools.sandboxAllowedPaths` is only for its containers.
    security: { ...objectOf(user.security), ...((sandboxed || ownSandbox) && { toolSandboxing: !sandboxed }) },
  };
}
