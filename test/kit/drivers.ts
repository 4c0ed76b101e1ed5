import { claudeDriver } from "./claude.ts";
import { codexDriver } from "./codex.ts";
import { copilotDriver } from "./copilot.ts";
import { geminiDriver } from "./gemini.ts";
import { openCodeDriver } from "./opencode.ts";
import { isWide } from "./wide.ts";

/**
 * A driver lets one script run on any agent CLI. It has a `name`, a `describe` that skips without the pinned CLI or a
 * loopback-only network, and `project(steps, options)`. That gives a project from `makeProject` with:
 *
 * - `model.requests`, each with `told`: the text that the model got since its last reply; and `model.tokens()`
 * - `run(...flags)`, which is `belay run --json` on that agent
 * - `byHand(prompt)`, which starts the CLI headless and without Belay, its own prompts off and its installed hooks trusted
 * - `prepareInteractive()`, after which the plain command (the driver's `name`) reaches its prompt in the project's
 *   folder with no dialog. Call it after `belay hooks install --user`, as it trusts the hooks that it finds. The CLI's
 *   own approval dialogs stay on. It turns off Codex's shared daemon, which copies 400 MB into the home and runs every
 *   session's hooks in the first session's environment. Pass `{ daemon: true }` to keep it, as users do by default.
 *   What Claude Code and Codex ask the model for themselves, such as a title, takes no step and has `thread: "side"`.
 *   A driver whose CLI takes no jobs in tmux has no `prepareInteractive`.
 *
 * A step is `{ sh, description?, outputTokens? }`, `{ write: [path, content] }`, `{ text }`, `{ quota: true }`, or a
 * function of the request that returns one. With no steps left the model answers "Done."
 */
export const DRIVERS = [claudeDriver, codexDriver, geminiDriver, openCodeDriver, copilotDriver];

/** A driver's `lacks` lists what Belay cannot do with its CLI: `tmux`, `history` or `ownSandbox`. */
export function has(driver, ability): boolean {
  return !driver.lacks?.includes(ability);
}

/** For a scenario whose outcome does not depend on the CLI, or whose part that does is tested elsewhere for each. */
export function isFirst(driver): boolean {
  return driver === DRIVERS[0];
}

/** For a scenario that says little more on a further CLI. Only a wide run has it on those that are slow to start. */
export function isSampled(driver): boolean {
  return isWide || driver === claudeDriver || driver === codexDriver;
}
