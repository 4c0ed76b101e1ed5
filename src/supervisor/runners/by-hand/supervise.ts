// The process that guards one agent which a person started. The agent's first hook starts it.
import { statSync } from "node:fs";
import { HOOK_PATH } from "../../../agents/agent.ts";
import { originOf } from "../../../agents/hooks.ts";
import { BelayError } from "../../../core/errors.ts";
import type { JsonObject } from "../../../core/json.ts";
import { refuseTooDeep } from "../../../core/json-depth.ts";
import type { Env } from "../../../core/machine.ts";
import { AgentRegistry } from "../../../host/bindings.ts";
import { systemClock } from "../../../host/clock.ts";
import { tryLock } from "../../../host/lock.ts";
import { serveLoopback } from "../../../host/loopback.ts";
import { identify, sameProcess, systemTable } from "../../../host/processes/table.ts";
import { belayCommand, belayFolder } from "../../../host/self.ts";
import { SupervisorAddress } from "../../../host/supervisor-address.ts";
import { openRuntime, type Runtime } from "../../runtime.ts";
import { PING_PATH } from "../../service/client.ts";
import { forward } from "../tmux/forward.ts";
import { type ByHandAgent, isGate, replyToFailure } from "./agent.ts";
import { Conversation } from "./conversation.ts";

/** A person is waiting, so a store that stays locked is reported soon. */
const STORE_PATIENCE_MS = 3000;
const WATCH_MS = 10 * systemTable.pollMs;

/** Returns when the agent has ended, or when another supervisor is to carry on from the store. */
export async function supervise(env: Env, agent: ByHandAgent): Promise<void> {
  const address = new SupervisorAddress(env, agent.name, agent.process.pid);
  const lock = tryLock(address.prepareLockFile());
  if (!lock) return;
  const supervisor = new Supervisor(env, agent);
  const installed = installStamp();
  const replaced = new AbortController();
  const server = await serveLoopback({
    async [PING_PATH]({ folder = belayFolder() }) {
      if (folder !== belayFolder() || installStamp() !== installed) replaced.abort();
      if (replaced.signal.aborted) throw new BelayError("refused", "Another Belay has been installed.");
      return {};
    },
    async [HOOK_PATH](payload) {
      replaced.signal.throwIfAborted();
      return supervisor.answer(payload);
    },
  });
  address.write(server);

  const isAgentAlive = (): boolean => sameProcess(identify(systemTable, agent.process.pid), agent.process);
  // The address is gone if Belay's home has been removed, and then there is nothing left to record in.
  const hasHome = (): boolean => address.read()?.token === server.token;
  while (!replaced.signal.aborted && hasHome() && isAgentAlive()) {
    await supervisor.closeStoreIfIdle();
    await systemClock.sleep(WATCH_MS, replaced.signal);
  }
  if (!hasHome()) return;
  if (replaced.signal.aborted) await supervisor.handOver();
  else await supervisor.endTasks();
  address.remove();
  address.removeEnded();
  lock.release();
}

/** Changes when Belay is installed again in the same folder. */
function installStamp(): number | undefined {
  const [, script = ""] = belayCommand();
  return statSync(script, { throwIfNoEntry: false })?.ctimeMs;
}

/** Passes each hook to the tmux job that the agent is working on, or else to the hook's conversation. */
class Supervisor {
  readonly #env: Env;
  readonly #agent: ByHandAgent;
  readonly #registry: AgentRegistry;
  /** One process has several after `/clear`, and Codex's daemon has one for each terminal. */
  readonly #conversations = new Map<string, Conversation>();
  /** The conversation of each subagent that has an id of its own. */
  readonly #conversationIds = new Map<string, string>();
  readonly #answering = new Set<Promise<unknown>>();
  #runtime: Promise<Runtime> | null = null;

  constructor(env: Env, agent: ByHandAgent) {
    this.#env = env;
    this.#agent = agent;
    this.#registry = new AgentRegistry(env);
  }

  /** Throws only for input that names no event. */
  async answer(payload: JsonObject): Promise<JsonObject> {
    const { event } = originOf(payload);
    const reply = this.#route(payload).catch((error) => replyToFailure(this.#agent.installedHooks, event, error));
    this.#answering.add(reply);
    return reply.finally(() => this.#answering.delete(reply));
  }

  /** Between prompts nothing holds the store, so that it can be moved, restored or migrated. */
  async closeStoreIfIdle(): Promise<void> {
    const isBusy = this.#answering.size > 0 || [...this.#conversations.values()].some((each) => each.hasTask);
    const runtime = this.#runtime;
    if (isBusy || !runtime) return;
    this.#runtime = null;
    await (await runtime).store.close();
    // An idle process would not collect its garbage, and until then SQLite keeps the file open.
    globalThis.gc?.();
  }

  /** Leaves the open tasks in the store, for the next supervisor. */
  async handOver(): Promise<void> {
    await Promise.all(this.#answering);
    for (const conversation of this.#conversations.values()) await conversation.leave();
    await this.closeStoreIfIdle();
  }

  async endTasks(): Promise<void> {
    for (const conversation of this.#conversations.values()) await conversation.agentEnded();
    await this.closeStoreIfIdle();
  }

  async #route(payload: JsonObject): Promise<JsonObject> {
    const { installedHooks, process } = this.#agent;
    const { event } = originOf(payload);
    // Only a call is refused. A result has already happened, and is recorded without its deepest parts.
    if (isGate(installedHooks, event)) refuseTooDeep(payload, "Its input");
    const turn = installedHooks.turnOf(payload);
    if (this.#env.TMUX && turn && turn.type !== "end") this.#registry.noteHooked(process.pid);
    const conversation = this.#conversationOf(this.#conversationIdOf(payload));
    if (turn?.type === "prompt" && (await conversation.addPrompt(payload, turn.text)))
      return installedHooks.reply(event, { verdict: "pass" });

    const binding = this.#registry.ownBinding(process.pid);
    const ofJob = binding && (await forward(this.#registry, binding, installedHooks, payload));
    return ofJob ?? conversation.answer(payload);
  }

  /** A subagent's calls belong to the task of the agent that started it, however deeply it is nested. */
  #conversationIdOf(payload: JsonObject): string {
    const { conversation: own } = originOf(payload);
    const parent = this.#agent.installedHooks.parentOf?.(payload);
    if (parent === undefined) return own;
    const id = this.#conversationIds.get(parent) ?? parent;
    this.#conversationIds.set(own, id);
    return id;
  }

  #conversationOf(id: string): Conversation {
    const conversation = this.#conversations.get(id) ?? new Conversation(this.#agent, id, () => this.#openRuntime());
    this.#conversations.set(id, conversation);
    return conversation;
  }

  #openRuntime(): Promise<Runtime> {
    this.#runtime ??= openRuntime(this.#env, STORE_PATIENCE_MS).catch((error) => {
      this.#runtime = null;
      throw error;
    });
    return this.#runtime;
  }
}
