import { type HookExchange, type HookReader, originOf, type Turn } from "../../../agents/hooks.ts";
import { sha256 } from "../../../core/digest.ts";
import { type Job, reasonOf } from "../../../core/job.ts";
import type { JsonObject } from "../../../core/json.ts";
import { SerialQueue } from "../../../core/serial-queue.ts";
import { deleteConversation } from "../../../store/conversations.ts";
import type { Runtime } from "../../runtime.ts";
import { expireAsConfigured } from "../../workspace/gc-snapshots.ts";
import { type ByHandAgent, isGate } from "./agent.ts";
import { findLatestTask, type OpenTask, submitTask, takeUpTask } from "./stored-task.ts";
import { Task } from "./task.ts";

const NO_PROMPT = "(no prompt was seen)";

/** One conversation of an agent started by hand. Each of its prompts starts a task, which is a job with one attempt. */
export class Conversation {
  readonly #agent: ByHandAgent;
  /** The same conversation may be open in two terminals, which then have a task each. */
  readonly #key: string;
  readonly #openRuntime: () => Promise<Runtime>;
  /** Tasks start and end one at a time, so that calls which arrive together join the same task. */
  readonly #changes = new SerialQueue();
  #reader: HookReader | null = null;
  #task: Task | null = null;

  constructor(agent: ByHandAgent, id: string, openRuntime: () => Promise<Runtime>) {
    this.#agent = agent;
    this.#key = sha256(`${agent.name} ${agent.process.pid} ${agent.process.started} ${id}`);
    this.#openRuntime = openRuntime;
  }

  get hasTask(): boolean {
    return this.#task !== null && !this.#task.isOver;
  }

  /**
   * A prompt ends the task before it, whether the person typed it or Belay did for a tmux job. True if that task goes on
   * with the prompt instead.
   */
  addPrompt(payload: JsonObject, text: string): Promise<boolean> {
    return this.#changes.run(async () => {
      const { task } = await this.#latest();
      // What this reads belongs to no later task, so it is dropped if there is no open one.
      const exchange = await this.#reader?.read(payload);
      return task && exchange ? task.takesPrompt(text, exchange.observations) : false;
    });
  }

  async answer(payload: JsonObject): Promise<JsonObject> {
    const { installedHooks } = this.#agent;
    const event = payload.hook_event_name;
    const turn = installedHooks.turnOf(payload);
    if (turn) {
      await this.#changes.run(() => this.#follow(turn, payload));
      return installedHooks.reply(event, { verdict: "pass" });
    }
    const { task, stopped } = await this.#changes.run(() => this.#taskForWork(payload));
    if (task) return task.answer(await this.#read(payload), payload);
    if (!stopped) return installedHooks.reply(event, { verdict: "pass" });
    const reason = `Belay stopped this task. ${reasonOf(stopped.status)} A new prompt starts a new one.`;
    return installedHooks.reply(event, { verdict: "stop", reason });
  }

  async leave(): Promise<void> {
    await this.#task?.leave();
  }

  agentEnded(): Promise<void> {
    return this.#changes.run(async () => {
      if (!this.#reader) return;
      const { task } = await this.#latest();
      await task?.agentEnded();
      const rt = await this.#openRuntime();
      const last = await findLatestTask(rt, this.#key);
      await rt.store.write({ project: "", id: this.#key }, (tx) => deleteConversation(tx, this.#key));
      if (last) await expireAsConfigured(rt, last.job.project, last.job.policy.source.root);
    });
  }

  async #follow(turn: Turn, payload: JsonObject): Promise<void> {
    if (turn.type === "prompt") await this.#start(payload, turn.text);
    if (turn.type !== "end") return;
    const { task } = await this.#latest();
    if (!task) return;
    const exchange = await this.#read(payload);
    await task.turnEnded({ ...turn, answer: exchange.answer ?? turn.answer }, exchange);
  }

  /** A task that Belay has stopped stays so until the next prompt. After any other, a call starts a new one. */
  async #taskForWork(payload: JsonObject): Promise<Latest> {
    const latest = await this.#latest();
    if (latest.task || latest.stopped || !isGate(this.#agent.installedHooks, payload.hook_event_name)) return latest;
    return { task: await this.#start(payload, NO_PROMPT) };
  }

  /** Looks in the store unless a task is open here, so that a task which another supervisor began is carried on. */
  async #latest(): Promise<Latest> {
    if (await this.#task?.isOpen()) return { task: this.#task };
    const rt = await this.#openRuntime();
    const stored = await findLatestTask(rt, this.#key);
    if (!stored) return { task: null };
    if (stored.attempt.end) return { task: null, stopped: wasStopped(stored.job) ? stored.job : undefined };
    return { task: this.#run(await takeUpTask(rt, this.#key, stored)) };
  }

  async #start(payload: JsonObject, prompt: string): Promise<Task> {
    const rt = await this.#openRuntime();
    const task = this.#run(await submitTask(rt, this.#key, this.#agent, originOf(payload), prompt));
    // The reader learns from a hook where the transcripts are. A call's own hook is read when it is answered.
    if (prompt !== NO_PROMPT) await this.#read(payload);
    return task;
  }

  #run(open: OpenTask): Task {
    const isNearLimit = (): boolean => this.#task?.isNearLimit ?? false;
    const options = { env: open.rt.env, sinceMs: open.attempt.startedAtMs, isNearLimit };
    this.#reader ??= this.#agent.installedHooks.openReader(options);
    this.#task = new Task(open, this.#agent, this.#reader);
    return this.#task;
  }

  #read(payload: JsonObject): Promise<HookExchange> {
    if (!this.#reader) throw new Error("A conversation has a reader from its first task on.");
    return this.#reader.read(payload);
  }
}

/** The open task, or else the last one if Belay stopped it. */
interface Latest {
  task: Task | null;
  stopped?: Job | undefined;
}

function wasStopped({ status }: Job): boolean {
  return status.state === "cancelled" || (status.state === "blocked" && status.signal !== null);
}
