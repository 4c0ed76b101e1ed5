import { claudeDriver } from "./claude.ts";
import { codexDriver } from "./codex.ts";
import { geminiDriver } from "./gemini.ts";

/**
 * A driver lets one script run on any agent CLI. It has a `name`, a `describe` that skips without the pinned CLI or a
 * loopback-only network, and `project(steps, options)`. That gives a project from `makeProject` with:
 *
 * - `model.requests`, each with `told`: the text that the model got since its last reply; and `model.tokens()`
 * - `run(...flags)`, which is `belay run --json` on that agent
 * - `byHand(prompt)`, which starts the CLI headless and without Belay, its own prompts off and its installed hooks trusted
 *
 * A step is `{ sh, description?, outputTokens? }`, `{ write: [path, content] }`, `{ text }`, `{ quota: true }`, or a
 * function of the request that returns one. With no steps left the model answers "Done."
 */
export const DRIVERS = [claudeDriver, codexDriver, geminiDriver];
