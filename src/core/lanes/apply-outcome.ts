import { type BreakerResult, type BreakerSettings, CLOSED, tellBreaker, viewBreaker } from "../breaker.ts";
import { isObject } from "../json.ts";
import type { Lane } from "../policy.ts";
import { clip } from "../text.ts";
import { contextsOf, type LaneBreaker, type LaneFailure, relevantUntil } from "./breakers.ts";
import type { LaneOutcome } from "./routing.ts";
import type { BreakerKind } from "./settings.ts";
import { failureSignature } from "./titles.ts";

const MAX_MARKS = 100;
const MAX_ERROR_CHARS = 500;

/** The job whose outcome is being counted. */
interface OutcomeSource {
  id: string;
  lane: Lane;
  family: string;
  /** The breakers that have already counted it. */
  counted: readonly string[];
  /** When its title family last succeeded. */
  succeededAtMs: number | null;
}

/** The breakers that `applyOutcome` must be given, besides all that are not closed. */
export function contextsAffected(
  { lane, family }: Pick<OutcomeSource, "lane" | "family">,
  laneOutcome: LaneOutcome,
): string[] {
  return [
    ...Object.values(contextsOf(lane, family)),
    ...(laneOutcome.type === "other" ? [signatureOf(laneOutcome.text)] : []),
  ];
}

function signatureOf(text: string): string {
  return `signature:${failureSignature(text)}`;
}

/** Counts a job's outcome. Returns the breakers that changed, and the contexts of all that have now counted the job. */
export function applyOutcome(
  known: readonly LaneBreaker[],
  source: OutcomeSource,
  laneOutcome: LaneOutcome,
  nowMs: number,
): { changed: LaneBreaker[]; counted: string[] } {
  const { id, lane, family } = source;
  const contexts = contextsOf(lane, family);
  const current = known.map((each) =>
    (relevantUntil(each) ?? nowMs) < nowMs ? { ...each, breaker: CLOSED, marks: [] } : each,
  );
  const failing = (kind: BreakerKind, context: string, text: string, settings: BreakerSettings): LaneBreaker => ({
    ...(current.find((each) => each.context === context) ?? { context, kind, breaker: CLOSED, marks: [] }),
    lane: lane.name,
    lastError: clip(text, MAX_ERROR_CHARS),
    settings,
  });
  const isNew = (each: LaneBreaker): boolean => !source.counted.includes(each.context) || holdsProbe(each, id);
  const tell = (each: LaneBreaker, outcome: BreakerResult["outcome"], atMs = nowMs): LaneBreaker => ({
    ...each,
    breaker: tellBreaker(each.breaker, each.settings, { outcome, holder: id }, atMs),
  });

  const { infra, evidence, signature } = lane.breakers;
  let failed: LaneBreaker[] = [];
  switch (laneOutcome.type) {
    case "infra":
      failed = [failing("infra", contexts.infra, laneOutcome.text, infra)]
        .filter(isNew)
        .map((each) => tell(each, "failure"));
      break;
    case "gap": {
      const own = [failing("evidence", contexts.evidence, laneOutcome.text, evidence)].filter(isNew);
      const lanes = [failing("infra", contexts.infra, laneOutcome.text, infra)].filter(isNew);
      failed = [
        ...own.map((each) => tell(each, "failure")),
        ...lanes.map((each) => countGaps(each, family, nowMs, tell)),
      ];
      break;
    }
    case "other":
      failed = [failing("signature", signatureOf(laneOutcome.text), laneOutcome.text, signature)]
        .filter(isNew)
        .map((each) => tell(withStreak(each, source, nowMs), "failure"));
      break;
    case "login":
      failed = [trip(failing("login", contexts.login, laneOutcome.text, { ...infra, threshold: 1 }), null, nowMs)];
      break;
    case "quota": {
      const settings = { ...infra, threshold: 1, cooldownMs: Math.min(laneOutcome.backoffMs, infra.maxCooldownMs) };
      failed = [trip(failing("quota", contexts.quota, laneOutcome.text, settings), laneOutcome.resetMs, nowMs)];
    }
  }

  // Whatever the outcome, the job stops being the probe of any breaker.
  const after = current.map((before) => {
    const each = failed.find(({ context }) => context === before.context) ?? before;
    const isOwn = Object.values(contexts).includes(each.context) || (each.kind === "signature" && holdsProbe(each, id));
    if (laneOutcome.type === "success" && isOwn) return forgive(tell(each, "success"), nowMs);
    return holdsProbe(each, id) ? tell(each, "void") : each;
  });
  const added = failed.filter(({ context }) => !known.some((each) => each.context === context));
  return {
    changed: [...after.filter((each, index) => !isSame(each, known[index])), ...added],
    counted: [...new Set([...source.counted, ...failed.map(({ context }) => context)])],
  };
}

/** A fast deep comparison of plain data. A backtest compares millions of breakers, which mostly share their parts. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((each, at) => isSame(each, b[at]));
  if (!isObject(a) || !isObject(b)) return false;
  for (const key in a) if (!isSame(a[key], b[key])) return false;
  for (const key in b) if (a[key] === undefined && b[key] !== undefined) return false;
  return true;
}

function holdsProbe({ breaker }: LaneBreaker, id: string): boolean {
  return breaker.state === "half_open" && breaker.probe.holder === id;
}

function isRecent({ settings }: LaneBreaker, { atMs }: LaneFailure, nowMs: number): boolean {
  return nowMs - atMs <= (settings.windowMs ?? 0);
}

/**
 * Counts missing evidence (a gap) against the lane's infra breaker. Gaps in one title family are that task's fault, and
 * are only noted. Once a second family has a gap, all of them count against the lane.
 */
function countGaps(
  before: LaneBreaker,
  family: string,
  nowMs: number,
  tell: (each: LaneBreaker, outcome: "failure", atMs: number) => LaneBreaker,
): LaneBreaker {
  const { breaker, settings } = before;
  const earlier = before.marks.filter((mark) => !mark.forgiven || isRecent(before, mark, nowMs));
  // A task that has lacked its evidence before proves nothing as a probe. Counting it would keep the lane paused for
  // all others.
  if (breaker.state !== "closed" && earlier.some((mark) => mark.family === family)) return before;
  const marks = [...earlier, { family, atMs: nowMs, counted: false }].slice(-MAX_MARKS);
  if (marks.every((mark) => mark.family === family)) return { ...before, marks };
  // This job's own gap is counted last, so that the cooldown starts now.
  const room = breaker.state === "closed" ? settings.threshold - viewBreaker(breaker, settings, nowMs).errors : 1;
  const due = marks.filter(({ counted }) => !counted).slice(-Math.max(1, room));
  return {
    ...due.reduce((each, { atMs }) => tell(each, "failure", atMs), before),
    marks: marks.map((mark) => ({ ...mark, counted: true })),
  };
}

/** A success ends the run of gaps, but those within the window still count. */
function forgive(each: LaneBreaker, nowMs: number): LaneBreaker {
  if (each.breaker.state !== "closed") return each;
  const kept = each.kind === "infra" ? each.marks.filter((mark) => isRecent(each, mark, nowMs)) : [];
  return { ...each, marks: kept.map((mark) => ({ ...mark, forgiven: true })) };
}

/**
 * Prepares a signature breaker, which counts failures with the same error text. Besides the failures within its window,
 * it counts those of this job's title family since that family last succeeded, however old they are.
 */
function withStreak(each: LaneBreaker, { family, succeededAtMs }: OutcomeSource, nowMs: number): LaneBreaker {
  const { breaker } = each;
  const isOfStreak = (mark: LaneFailure): boolean => mark.family === family && mark.atMs > (succeededAtMs ?? -1);
  const own = { family, atMs: nowMs, counted: true };
  if (breaker.state !== "closed") return { ...each, marks: [...each.marks, own].slice(-MAX_MARKS) };
  const marks = each.marks.map((mark) => ({ ...mark, counted: isOfStreak(mark) || isRecent(each, mark, nowMs) }));
  return {
    ...each,
    breaker: { ...breaker, inARow: marks.filter(isOfStreak).length },
    marks: [...marks, own].slice(-MAX_MARKS),
  };
}

/** Opens a breaker at once. If it is already open, a later `resetMs` from the provider extends the pause. */
function trip(each: LaneBreaker, resetMs: number | null, nowMs: number): LaneBreaker {
  const { breaker, settings } = each;
  const told = tellBreaker(breaker, settings, { outcome: "failure" }, nowMs);
  if (resetMs === null || told.state !== "open") return { ...each, breaker: told };
  const earlierMs = breaker.state === "open" ? breaker.untilMs : 0;
  return { ...each, breaker: { ...told, untilMs: Math.max(earlierMs, nowMs + resetMs) } };
}
