import type { Observation, Session } from "../../agents/agent.ts";
import { callDigest } from "../../core/calls.ts";
import type { Call } from "../../core/events.ts";
import { combineVerdicts, type Verdict } from "../../core/guard.ts";
import type { JsonObject } from "../../core/json.ts";
import { startsBackgroundWork } from "../../core/shell/parse.ts";
import { checksAfterEdit } from "../checks/after-edit.ts";
import type { Live } from "../jobs/live.ts";
import { BACKGROUND } from "../workspace/tracker.ts";

const READING: readonly Call["kind"][] = ["read", "list", "search", "wait", "spawn"];

/** Answers one agent's hooks, and ties its calls to the timeline of snapshots. */
export class Hooks {
  readonly #live: Live;
  readonly #session: Session;
  /** Nothing tells Belay when a command started with `&` ends, so it is taken to run as long as the agent. */
  #detached = false;
  #answering = 0;
  #toldToStop = false;
  /** A hook has arrived, so the launch is guarded. */
  greeted = false;

  constructor(live: Live, session: Session) {
    this.#live = live;
    this.#session = session;
  }

  async answer(payload: JsonObject): Promise<unknown> {
    const exchange = await this.#session.hook(payload);
    this.greeted = true;
    this.#answering++;
    try {
      let verdict = await this.#decide(exchange.observations);
      const consequences = exchange.consequences?.(verdict) ?? [];
      if (consequences.length > 0) verdict = combineVerdicts([verdict, await this.#decide(consequences)]);
      this.#toldToStop ||= verdict.verdict === "stop";
      return exchange.reply(verdict);
    } finally {
      this.#answering--;
    }
  }

  /** With the gate closed: the agent has been told to stop, or is about to be, and may well do so by itself. */
  expectsExit(): boolean {
    return this.#toldToStop || this.#answering > 0;
  }

  /** For what the agent's output shows, with nobody waiting for an answer. */
  observe(observations: readonly Observation[]): void {
    const { gate, tracker } = this.#live;
    gate.backlog.add(observations);
    const tasks = observations.findLast((each) => each.type === "tasks");
    if (tasks && !this.#detached) void (tasks.live.length > 0 ? tracker.hold(BACKGROUND) : tracker.release(BACKGROUND));
  }

  async #decide(observations: readonly Observation[]): Promise<Verdict> {
    const { gate, tracker, attempt } = this.#live;
    const call = observations.find((each) => each.type === "call")?.call;
    const writes = call !== undefined && !READING.includes(call.kind);
    const denial =
      writes && attempt.turn.cause === "consult"
        ? "You are being consulted, and can only read. Give your advice as your answer."
        : undefined;
    const verdict = await gate.pass(observations.map((each) => (each.type === "call" ? { ...each, denial } : each)));
    if (verdict.verdict !== "allow") return verdict;
    if (writes) await this.#hold(call);

    const closing = observations.flatMap((each) =>
      each.type === "result" ? [tracker.release(holderOf(each.call))] : [],
    );
    const warnings = await checksAfterEdit(this.#live, closing);
    return combineVerdicts([
      gate.refusal() ?? verdict,
      ...warnings.map((warning): Verdict => ({ verdict: "allow", warning })),
    ]);
  }

  async #hold(call: Call): Promise<void> {
    const { tracker } = this.#live;
    await tracker.hold(holderOf(call));
    if (call.command === undefined || !startsBackgroundWork(call.command)) return;
    this.#detached = true;
    await tracker.hold(BACKGROUND);
  }
}

function holderOf(call: Call): string {
  return `call ${call.id ?? callDigest(call)}`;
}
