// Builds records in the forms that older releases of the CLIs wrote, and replays them.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { loadHistories, runsOf, sortFiles } from "../../src/analysis/replay/transcripts.ts";
import { tempFolder } from "./project.ts";
import { replayed } from "./replay.ts";

const histories = await loadHistories();

export const timeAt = (seconds) => new Date(Date.UTC(2026, 0, 5, 9, 0, seconds)).toISOString();

/** JSON Lines. A record with no time of its own is a second after the one before it. */
export function jsonLines(records, startS = 0) {
  return records.map((record, n) => `${JSON.stringify({ timestamp: timeAt(startS + n), ...record })}\n`).join("");
}

/** Writes texts by name into a new folder, and returns their paths in order. */
export function saved(texts) {
  const folder = tempFolder();
  return Object.entries(texts).map(([name, text]) => {
    const file = join(folder, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
    return file;
  });
}

/** Each run has its outcome, its `calls` and its `results`. `unread` marks a call that cannot be judged. */
export function readBack(...files) {
  const skipped = [];
  const skippedFiles = [];
  const listener = { read() {}, skipped: (line) => skipped.push(line), skippedFile: (file) => skippedFiles.push(file) };
  const owners = new Map();
  const runs = [];
  for (const found of sortFiles(histories, files)) {
    for (const run of runsOf(found, listener, owners)) {
      const events = [...run.events];
      const outcome = replayed({ ...run, events });
      const { input, cacheWrite, output } = outcome.spend.tokens;
      runs.push({
        ...outcome,
        tokens: outcome.spend.usage === "read" ? input + cacheWrite + output : null,
        calls: events.filter(({ type }) => type === "call").map(({ call, cut }) => ({ ...call, unread: Boolean(cut) })),
        results: events.filter(({ type }) => type === "result").map(({ result }) => result),
        replies: events.filter(({ type }) => type === "usage").map(({ reply }) => reply),
        gaps: events.filter(({ type }) => type === "gap").map(({ gap }) => gap),
      });
    }
  }
  return { runs, skipped, skippedFiles };
}

const counts = ([input, output, cached = 0]) => ({
  input_tokens: input,
  cached_input_tokens: cached,
  output_tokens: output,
  reasoning_output_tokens: Math.floor(output / 2),
  total_tokens: input + output,
});

export const codex = {
  meta: (id, more = {}) => ({ type: "session_meta", payload: { id, cwd: "/project", ...more } }),
  context: (model) => ({ type: "turn_context", payload: { model } }),
  event: (type, fields) => ({ type: "event_msg", payload: { type, ...fields } }),
  item: (type, fields) => ({ type: "response_item", payload: { type, ...fields } }),
  prompt: (message) => codex.event("user_message", { message }),
  call: (id, name, args) => codex.item("function_call", { call_id: id, name, arguments: JSON.stringify(args) }),
  output: (id, output) => codex.item("function_call_output", { call_id: id, output }),
  shell: (id, line, output = line, code = 0) => [
    codex.call(id, "shell", { command: ["bash", "-lc", line] }),
    codex.output(id, JSON.stringify({ output, metadata: { exit_code: code, duration_seconds: id.length / 7 } })),
  ],
  script: (id, input) => codex.item("custom_tool_call", { call_id: id, name: "exec", input }),
  printed: (id, status, ...texts) =>
    codex.item("custom_tool_call_output", {
      call_id: id,
      output: [`Script ${status}\nWall time 0.2 seconds\nOutput:\n`, ...texts].map((text) => ({ text })),
    }),
  counts,
  /** Each is `[input, output, cached]`. */
  tokenCount: ({ total, last }) =>
    codex.event("token_count", { info: { total_token_usage: counts(total), last_token_usage: last && counts(last) } }),
};

export const gemini = {
  document: (messages, more = {}) =>
    JSON.stringify({ sessionId: "s", projectHash: "0", startTime: timeAt(0), messages, ...more }, null, 2),
  prompt: (second, content) => ({ id: `m${second}`, timestamp: timeAt(second), type: "user", content }),
  /** Costs 100 tokens. */
  reply: (second, ...uses) => ({
    id: `m${second}`,
    timestamp: timeAt(second),
    type: "gemini",
    model: "gemini-2.5-pro",
    tokens: { input: 1070, cached: 1000, output: 20, thoughts: 10, tool: 0, total: 1100 },
    toolCalls: uses.map((use, n) => ({ id: `call-${second}-${n}`, timestamp: timeAt(second + 1), ...use })),
  }),
  use: (name, args, output = "Done") => ({
    name,
    args,
    status: "success",
    result: [{ functionResponse: { name, response: { output } } }],
  }),
  shell: (command, { output = "(empty)", code = 0, pid = 70 } = {}) =>
    gemini.use(
      "run_shell_command",
      { command },
      `Command: ${command}\nDirectory: (root)\nOutput: ${output}\nError: (none)\nExit Code: ${code}\nSignal: 0\nBackground PIDs: (none)\nProcess Group PGID: ${pid}`,
    ),
};
