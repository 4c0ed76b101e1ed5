import { isObject, type JsonObject, objectOf } from "../../core/json.ts";
import { clipStart } from "../../core/text.ts";
import { textOf } from "./calls.ts";
import { hookOfTool, isPoll } from "./past-calls.ts";
import { type Output, printedBy } from "./past-outputs.ts";
import { callsIn, type ScriptCall } from "./past-script-calls.ts";

/** The tools whose calls today's Codex records one by one, even from inside a script. */
const RECORDED_APART = /^(exec_command|shell_command|shell|write_stdin|apply_patch|mcp__.*)$/;
const MAX_OUTPUT_CHARS = 256 * 1024;
const MAX_OUTPUTS = 1000;
const MAX_ARGUMENT_VALUES = 10_000;

interface ScriptStep {
  /** Null if the script does not spell the call out. */
  hook: JsonObject | null;
  /** Null if the script's end is not on record. `running` names a command that has outlived the script. */
  result: { output: string; ok: boolean; running: string | undefined } | null;
}

/** One `exec` script, from its request until it ends. It gives the steps that have no record of their own. */
export class PastScript {
  readonly id: string;
  readonly source: string;
  readonly #cwd: string | undefined;
  #printed: Output[] = [];
  #patches: JsonObject[] = [];
  #recordedCalls = 0;
  #state: "running" | "completed" | "failed" = "running";

  constructor(id: string, source: string, cwd: string | undefined) {
    this.id = id;
    this.source = source;
    this.#cwd = cwd;
  }

  get hasRecordedCalls(): boolean {
    return this.#recordedCalls > 0;
  }

  /** One of its calls had a record of its own, and has been counted. */
  noteRecordedCall(): void {
    this.#recordedCalls++;
  }

  /** Older releases record a script's patches, though not its commands. */
  notePatch(hook: JsonObject): void {
    this.#patches.push(hook);
  }

  /** A slow script gives its output in parts. */
  noteOutput(recorded: unknown, isLast: boolean): void {
    this.#printed = [...this.#printed, ...printedBy(recorded)].slice(-MAX_OUTPUTS);
    if (isLast) this.#state = /^(Script (failed|terminated)|aborted)/.test(textOf(recorded)) ? "failed" : "completed";
  }

  /** `recordsCalls` says that the transcript is of the kind that has a record of each command. */
  steps(recordsCalls: boolean): ScriptStep[] {
    const calls = callsIn(this.source);
    if (recordsCalls || this.#recordedCalls > 0) return this.#withResults(this.#unrecorded(calls ?? []));
    const hooks = (calls ?? []).filter((call) => !isPolling(call)).map((call) => this.#hookOrPatch(call));
    hooks.push(...this.#patches);
    if (hooks.length > 0) return this.#withResults(hooks);
    if (!calls) return this.#withResults([null]);
    // A script that only waits for a command or works something out is a step too, and there is nothing to judge.
    return this.#withResults([hookOfTool("wait", { script: this.source }, this.#cwd)]);
  }

  /** If all that the script did was to look in on a running command: that command's name, and its news. */
  poll(): { name: string; output: Output } | undefined {
    const [call, ...others] = callsIn(this.source) ?? [];
    const [output] = this.#printed;
    if (!call || others.length > 0 || !output || !isPolling(call)) return undefined;
    return { name: `session ID ${objectOf(call.argument).session_id}`, output };
  }

  #unrecorded(calls: readonly ScriptCall[]): (JsonObject | null)[] {
    const isRecordedApart = ({ name }: ScriptCall): boolean => name === undefined || RECORDED_APART.test(name);
    const hooks = calls.filter((call) => !isRecordedApart(call)).map((call) => this.#hookOf(call));
    if (this.#state === "completed") return hooks;
    // A call that is denied, fails to start or is cut off leaves no record. It is the first one after those that did.
    const lost = calls.filter((call) => isRecordedApart(call) && !isPolling(call))[this.#recordedCalls];
    if (lost) return [...hooks, this.#hookOf(lost)];
    return this.#state === "failed" && hooks.length === 0 ? [null] : hooks;
  }

  #hookOrPatch(call: ScriptCall): JsonObject | null {
    const recorded = call.name === "apply_patch" ? this.#patches.shift() : undefined;
    return this.#hookOf(call) ?? recorded ?? null;
  }

  #hookOf({ name, argument }: ScriptCall): JsonObject | null {
    if (name === undefined || argument === undefined) return null;
    const args = typeof argument === "string" ? { input: argument } : argument;
    // Even an unknown `workdir` would change what a command does.
    return isObject(args) && isSpelledOut(args) ? hookOfTool(name, args, this.#cwd) : null;
  }

  /** A script that prints once for each call is taken to print their outputs. Otherwise each call gets all of it. */
  #withResults(hooks: readonly (JsonObject | null)[]): ScriptStep[] {
    const all = clipStart(this.#printed.map(({ text }) => text).join("\n"), MAX_OUTPUT_CHARS);
    const printsEach = this.#state === "completed" && this.#printed.length === hooks.length;
    return hooks.map((hook, index) => {
      if (this.#state === "running") return { hook, result: null };
      const own = printsEach ? this.#printed[index] : undefined;
      const threw = this.#state === "failed" && index === hooks.length - 1;
      const ok = !threw && (own?.exitCode ?? 0) === 0;
      return { hook, result: { output: own?.text ?? all, ok, running: own?.running } };
    });
  }
}

function isPolling({ name, argument }: ScriptCall): boolean {
  return isObject(argument) && isPoll(name, argument);
}

/** Whether the arguments hold no unknown value at any depth. Time limits and the like may be unknown. */
function isSpelledOut(args: JsonObject): boolean {
  const values = Object.entries(args).flatMap(([key, value]) => (/_(ms|tokens)$/.test(key) ? [] : [value]));
  // The loop also visits the inner values that it adds.
  for (const value of values) {
    if (value === undefined || values.length > MAX_ARGUMENT_VALUES) return false;
    if (typeof value === "object" && value !== null) for (const inner of Object.values(value)) values.push(inner);
  }
  return true;
}
