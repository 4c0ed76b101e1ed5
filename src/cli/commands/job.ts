import { HOOK_PATH } from "../../agents/agent.ts";
import { BelayError } from "../../core/errors.ts";
import { AgentRegistry } from "../../host/bindings.ts";
import { askSupervisor, isServed } from "../../supervisor/service/client.ts";
import { enclosingJob } from "../../supervisor/service/enclosing-job.ts";
import type { JsonOption } from "../options.ts";
import { readText } from "../prompt.ts";
import { print, printJson } from "../view/terminal.ts";

interface DoneOptions extends JsonOption {
  result?: string;
  resultFile?: string;
  error?: string;
}

/** What an agent without hooks says of the job that was delivered to its session. */
export async function report(verb: "ack" | "done", job: string | undefined, options: DoneOptions): Promise<void> {
  const registry = new AgentRegistry(process.env);
  const own = registry.ownBinding();
  const [binding, another] = (own ? [own] : job && !(await enclosingJob()) ? registry.bindings() : []).filter((each) =>
    each.job.startsWith(job ?? ""),
  );
  if (!binding || another || !(await isServed(binding))) {
    throw new BelayError(
      "refused",
      `No tmux session is at work on ${job ? `job ${job}` : "a job here"}. If it has ended, stop working on it.`,
    );
  }
  const { resultFile, error } = options;
  const result = resultFile === undefined ? options.result : await readText(resultFile, "the result");
  await askSupervisor(binding, HOOK_PATH, { belay_job: verb, result, error });
  if (options.json) printJson({ id: binding.job });
  else print(verb === "ack" ? `Job ${binding.job} is yours.` : `Job ${binding.job} is reported. Change nothing more.`);
}
