/**
 * One way to break each guarantee, by the name of the check that must then fail. `BROKEN` is true only while that
 * mutant is chosen, so that one bundle holds them all. `needs` is what a seed must reach for it to show.
 */
export const MUTANTS = {
  // A job whose supervisor died is taken for done.
  jobs: {
    needs: "an attempt is lost",
    file: "src/core/ladder.ts",
    from: "return afterLoss(history, situation);",
    to: 'return BROKEN ? { status: { state: "done" } } : afterLoss(history, situation);',
  },
  // An attempt that has ended still passes the fence.
  fence: {
    needs: "a stale holder is refused",
    file: "src/store/attempts.ts",
    from: '.where("outcome", "is", null)',
    to: '.$if(!BROKEN, (query) => query.where("outcome", "is", null))',
  },
  // An effect that got no answer is taken not to have happened.
  effects: {
    needs: "effect: answer lost",
    file: "src/core/effect.ts",
    from: 'if (outcome.type === "not_done")',
    to: 'if (outcome.type === "not_done" || BROKEN)',
  },
  // An approval is not spent by its use.
  approvals: {
    needs: "a gated action runs again",
    file: "src/supervisor/approvals/take.ts",
    from: "await updateApproval(tx, result);",
    to: "if (!BROKEN) await updateApproval(tx, result);",
  },
  // A half-open breaker lets every job pass.
  probes: {
    needs: "a probe",
    file: "src/core/lanes/route.ts",
    from: "if (holder && [job.id, ...job.ancestors].includes(holder))",
    to: "if (holder && (BROKEN || [job.id, ...job.ancestors].includes(holder)))",
  },
  // A head keeps its first seal.
  audit: {
    needs: "an attempt is answered",
    file: "src/store/audit.ts",
    from: ".doUpdateSet(tip)",
    to: ".doUpdateSet(BROKEN ? { seq: tip.seq, hash: tip.hash } : tip)",
  },
  // Nobody takes back the job of a supervisor that is gone.
  drain: {
    needs: "a dead holder is taken over",
    file: "src/supervisor/jobs/orphan.ts",
    from: "if (end) return false;",
    to: "if (end || BROKEN) return false;",
  },
  // An agent may end without a message that came while it worked.
  messages: {
    needs: "a message to a job that is running",
    file: "src/core/ladder.ts",
    from: "if (history.hasMessages && wouldMissMessage(history, next))",
    to: "if (!BROKEN && history.hasMessages && wouldMissMessage(history, next))",
  },
  // Any review is taken for an approval.
  reviews: {
    needs: "a refused review",
    file: "src/core/ladder.ts",
    from: 'if (review?.verdict === "approve") return',
    to: 'if (review?.verdict === "approve" || (BROKEN && review)) return',
  },
  // A batch that has failed its checks lands all the same.
  landings: {
    needs: "a landing ends with checks_failed",
    file: "src/supervisor/landing/land-together.ts",
    from: "if (!failure) {",
    to: "if (!failure || BROKEN) {",
  },
};
