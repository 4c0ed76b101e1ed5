// Generates transcripts in the form that each CLI writes, for the tests and the benchmark.
// A step is `{ sh, output?, failed?, tokens?, afterS? }`, `{ prompt }` or `{ record }`. A reply costs 100 tokens and takes 1 s.
import { join } from "node:path";

const START_MS = Date.UTC(2026, 0, 5, 9);

const WRITERS = {
  claude: {
    file: (home, cwd, id) => join(home, ".claude/projects", cwd.replace(/[^A-Za-z0-9]/g, "-"), `${id}.jsonl`),
    open: () => [],
    prompt: ({ id, cwd, key, timestamp }, content) => [
      { type: "user", sessionId: id, uuid: key, cwd, timestamp, message: { role: "user", content } },
    ],
    step({ id, cwd, key, timestamp }, { sh, output, failed, tokens }) {
      const common = { sessionId: id, cwd, timestamp, isSidechain: false };
      const usage = { input_tokens: tokens, cache_read_input_tokens: 5000, output_tokens: 0 };
      const use = { type: "tool_use", id: key, name: "Bash", input: { command: sh } };
      const content = failed ? `Exit code 1\n${output}` : output;
      const result = { type: "tool_result", tool_use_id: key, content, is_error: failed };
      return [
        { ...common, type: "assistant", message: { id: key, model: "claude-sonnet-4-5", content: [use], usage } },
        { ...common, type: "user", message: { content: [result] }, toolUseResult: { stdout: output } },
      ];
    },
  },
  codex: {
    file: (home, _, id) => join(home, ".codex/sessions/2026/01/05", `rollout-${id}.jsonl`),
    open: ({ id, cwd, timestamp }) => [{ timestamp, type: "session_meta", payload: { id, session_id: id, cwd } }],
    prompt: ({ key, timestamp }, text) => [completed(timestamp, { type: "UserMessage", id: key, content: [{ text }] })],
    step({ key, timestamp }, { sh, output, failed, tokens }) {
      const item = (payload) => ({ timestamp, type: "response_item", payload: { call_id: key, ...payload } });
      const usage = { input_tokens: tokens + 5000, cached_input_tokens: 5000, output_tokens: 0 };
      const ran = { id: key, command: ["bash", "-lc", sh], aggregated_output: output, exit_code: Number(failed) };
      return [
        item({ type: "function_call", name: "exec_command", arguments: JSON.stringify({ cmd: sh }) }),
        { timestamp, type: "token_usage_record", payload: { response_id: key, model: "gpt-5", usage } },
        completed(timestamp, { type: "CommandExecution", ...ran }),
        item({ type: "function_call_output", output: `Process exited with code ${ran.exit_code}\nOutput:\n${output}` }),
      ];
    },
  },
  gemini: {
    file: (home, _, id) => join(home, ".gemini/tmp/project/chats", `session-${id}.jsonl`),
    open: ({ id }) => [{ sessionId: id, projectHash: "0" }],
    prompt: ({ key, timestamp }, text) => [{ id: key, timestamp, type: "user", content: [{ text }] }],
    step({ key, timestamp }, { sh, output, failed, tokens }) {
      const counts = { input: tokens + 5000, cached: 5000, output: 0 };
      const reply = { id: key, timestamp, type: "gemini", model: "gemini-2.5-pro", tokens: counts };
      const use = { id: "0", name: "run_shell_command", args: { command: sh }, timestamp };
      const response = { output: `Output: ${output}${failed ? "\nExit Code: 1" : ""}` };
      const result = [{ functionResponse: { response } }];
      return [
        reply,
        { ...reply, toolCalls: [{ ...use, status: "scheduled" }] },
        { ...reply, toolCalls: [{ ...use, status: "success", result }] },
        { id: `${key}-result`, timestamp, type: "user", content: result },
      ];
    },
  },
};

export const CLIS = Object.keys(WRITERS);

function completed(timestamp, item) {
  return { timestamp, type: "event_msg", payload: { type: "item_completed", item } };
}

export function transcriptFile(cli, home, cwd, id) {
  return WRITERS[cli].file(home, cwd, id);
}

/** Gemini CLI's transcripts do not name their project. This file does. */
export function geminiProjectNote(home) {
  return join(home, ".gemini/tmp/project/.project_root");
}

/** The text of a transcript, in pieces of whole lines. */
export function* transcriptText(cli, { id, cwd }, steps) {
  const writer = WRITERS[cli];
  const text = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
  let [atMs, count] = [START_MS, 0];
  const at = () => ({ id, cwd, key: `${id}-${count++}`, timestamp: new Date(atMs).toISOString() });
  yield text(writer.open(at()));
  for (const step of steps) {
    atMs += (step.afterS ?? 1) * 1000;
    if (step.record) yield text([step.record]);
    else if (step.prompt) yield text(writer.prompt(at(), step.prompt));
    else yield text(writer.step(at(), { output: step.sh, failed: false, tokens: 100, ...step }));
  }
}
