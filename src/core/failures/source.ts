import { matchesAny } from "./classes.ts";
import type { Message } from "./text.ts";

export type Source = "provider" | "tool";

/** Failed edits, assertions and compiler errors. They repeat the project's own text, which may say anything. */
const QUOTING = [
  /\b(?:string to replace|old_string|apply_patch verification failed|failed to find expected lines|failed to edit)\b/i,
  /\bAssertion(?:Failed)?Error\b|\bERR_ASSERTION\b|\bassertion (?:`[^`]{1,40}` )?failed\b/i,
  /\bexpect\(\w+\)\.|^Expected\b.*\n(?:Received|Actual)\b|^E assert |^--- FAIL: /m,
  /(?:^|Error: |→ )expected .{1,120} to (?:be|equal|deeply|match|contain|include|throw|have)\b/m,
  /\berror(?: TS\d+|\[E\d+\]):/,
];

/** How agents, shells and test runners frame a tool's output. */
const TOOL_FRAMES = [
  /<tool_use_error>|\bError executing tool\b|^(?:Error: )?Exit code:? -?\d|^Process exited with code \d/im,
  /^(?:\/\S*\/)?(?:ba|z|da)?sh: |^(?:npm (?:ERR!|error)|curl: \(\d+\)|fatal:|make(?:\[\d+\])?: \*\*\*) /m,
  /^(?:FAIL|FAILED) \S+\.\w|^not ok \d|^Tests?:? \d+ failed|\b\d+ failed, \d+ passed\b/m,
];

/** How agents and SDKs frame a provider's answer. */
const PROVIDER_FRAMES = [
  /\bAPI ?(?:Connection|Call)?Error\b|\bstream disconnected before completion\b|\bconnect to API\b/i,
];

export function quotesTheProject(message: Message): boolean {
  return matchesAny(QUOTING, message.lines);
}

/** A tool's frame comes first: a command that prints a provider's error is still only a command. */
export function evidentSource(message: Message): Source | undefined {
  if (quotesTheProject(message) || matchesAny(TOOL_FRAMES, message.lines)) return "tool";
  return matchesAny(PROVIDER_FRAMES, message.prose) ? "provider" : undefined;
}
