import { basename } from "node:path";
import { withMessage } from "../../core/brief.ts";
import { BelayError } from "../../core/errors.ts";
import { clipStart } from "../../core/text.ts";
import type { Launch, Report, RunningAgent } from "../agent.ts";
import { failedExit, MAX_ANSWER_CHARS, OutputTail } from "../output.ts";
import { Protocol } from "./protocol.ts";

export async function prepareRun(launch: Launch): Promise<RunningAgent> {
  const { lane } = launch;
  const protocol = lane.hooks ? new Protocol(launch.cwd, basename(launch.scratch)) : null;
  const output = { stdout: new OutputTail(MAX_ANSWER_CHARS), stderr: new OutputTail(2000) };
  // One pass, so that a prompt which itself says "{brief}" arrives unchanged.
  const fill = (word: string): string =>
    word.replace(/\{(prompt|brief)\}/g, (_, key) => (key === "prompt" ? launch.prompt : launch.briefFile));
  const argv = [...(lane.command ?? []), ...lane.args].map(fill);
  return {
    argv,
    env: { ...launch.env, BELAY_MODEL: lane.model ?? undefined, BELAY_CONVERSATION: launch.conversation ?? undefined },
    stdin: withMessage(launch.brief, launch.message),
    billing: null,
    async hook(payload) {
      if (protocol) return protocol.receive(payload);
      throw new BelayError(
        "bad_input",
        `Lane ${lane.name} is a plain program. Set \`hooks: true\` on it to send events.`,
      );
    },
    line(text, stream) {
      output[stream].add(text);
      return [{ type: "output", text }];
    },
    poll: () => [],
    isWorking: () => false,
    awaitsModel: () => protocol?.awaitsModel ?? false,
    finish(exit): Report {
      const { answer: said = output.stdout.text(), error } = protocol?.end ?? {};
      const answer = clipStart(said, MAX_ANSWER_CHARS) || null;
      if (error !== undefined) return { outcome: { type: "failed", reason: error, fault: { text: error } }, answer };
      if (exit.code === 0) return { outcome: { type: "answered" }, answer };
      return { outcome: failedExit(argv, exit, output.stderr), answer };
    },
  };
}
