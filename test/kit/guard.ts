import { budgetOf } from "../../src/config/policy.ts";
import { resultOf } from "../../src/core/calls.ts";
import { guard } from "../../src/core/guard.ts";
import { NEW_JOB_GUARD, NEW_THREAD_GUARD } from "../../src/core/guard-state.ts";
import { NO_TOKENS } from "../../src/core/spend.ts";

export const shell = (command) => ({ tool: "shell", kind: "shell", command, paths: [] });
export const read = (path, range = undefined) => ({ tool: "read", kind: "read", paths: [path], range });
export const edit = (path, input) => ({ tool: "edit", kind: "edit", paths: [path], input });
export const spawn = (subagent = undefined) => ({ tool: "spawn", kind: "spawn", paths: [], subagent });

/** The pure guard with its state kept between events, through JSON as the store keeps it. */
export function makeGuard(settings = {}) {
  const budget = budgetOf(settings, {});
  const threads = new Map();
  const self = {
    job: NEW_JOB_GUARD,
    nowMs: 0,
    warnings: [],
    notices: [],
    steps: 0,
    threads,
    get signal() {
      return self.job.attempt.stop?.signal ?? null;
    },
    send(event) {
      const id = event.call?.subagent?.id;
      const decision = guard(budget, { job: self.job, thread: threads.get(id) ?? NEW_THREAD_GUARD }, event, self.nowMs);
      const state = JSON.parse(JSON.stringify(decision.state));
      self.job = state.job;
      threads.set(id, state.thread);
      self.notices.push(...decision.notices);
      if (decision.response.warning) self.warnings.push({ step: self.steps, text: decision.response.warning });
      return decision.response;
    },
    /** A call and its result. Once the job is stopped, no step is taken. */
    step(call, output, ok = true, turn = undefined) {
      if (self.signal || self.send({ type: "call", call }).verdict === "stop") return;
      self.steps++;
      self.send({ type: "result", call, result: resultOf(output, { ok, turn }) });
    },
    pass(ms) {
      self.nowMs += ms;
      return self.send({ type: "tick", elapsedMs: ms });
    },
    spend(tokens, costUsd = null) {
      return self.send({
        type: "usage",
        reply: { id: "", model: null, tokens: { ...NO_TOKENS, ...tokens }, costUsd },
        charged: null,
      });
    },
  };
  return self;
}

export function repeat(count, action) {
  for (let index = 0; index < count; index++) action(index);
}
