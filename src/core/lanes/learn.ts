import type { BreakerSettings, Result } from "../breaker.ts";
import { CLOSED, tellBreaker, viewBreaker } from "../breaker.ts";
import { canonicalJson } from "../digest.ts";
import type { Lane } from "../policy.ts";
import { clip } from "../text.ts";
import type { LaneBreaker } from "./breakers.ts";
import { contextsOf, relevantUntil } from "./breakers.ts";
import type { Lesson } from "./routing.ts";
import type { BreakerKind } from "./settings.ts";
import { failureSignature } from "./titles.ts";

const MAX_MARKS = 100;
const MAX_ERROR_CHARS = 500;

/** The job that a lesson comes from. */
export interface Witness {
  id: string;
  lane: Lane;
  family: string;
  /** The breakers that have already counted it. */
  counted: readonly string[];
  /** When its title family last succeeded. */
  succeededAtMs: number | null;
}

/** The breakers that `learn` needs to be given, besides all that are not closed. */
export function contextsTaught({ lane, family }: Pick<Witness, "lane" | "family">, lesson: Lesson): string[] {
  return [...Object.values(contextsOf(lane, family)), ...(lesson.type === "other" ? [signatureOf(lesson.text)] : [])];
}

function signatureOf(text: string): string {
  return `signature:${failureSignature(text)}`;
}

/** Gives the breakers that a lesson changes, and the ones that have now counted the job. */
export function learn(
  known: readonly LaneBreaker[],
  witness: Witness,
  lesson: Lesson,
  nowMs: number,
): { changed: LaneBreaker[]; counted: string[] } {
  const { id, lane, family } = witness;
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
  const isNew = (each: LaneBreaker): boolean => !witness.counted.includes(each.context) || holdsProbe(each, id);
  const tell = (each: LaneBreaker, outcome: Result["outcome"], atMs = nowMs): LaneBreaker => ({
    ...each,
    breaker: tellBreaker(each.breaker, each.settings, { outcome, holder: id }, atMs),
  });

  const { infra, evidence, signature } = lane.breakers;
  let failed: LaneBreaker[] = [];
  switch (lesson.type) {
    case "infra":
      failed = [failing("infra", contexts.infra, lesson.text, infra)]
        .filter(isNew)
        .map((each) => tell(each, "failure"));
      break;
    case "gap": {
      const own = [failing("evidence", contexts.evidence, lesson.text, evidence)].filter(isNew);
      const lanes = [failing("infra", contexts.infra, lesson.text, infra)].filter(isNew);
      failed = [
        ...own.map((each) => tell(each, "failure")),
        ...lanes.map((each) => countGaps(marked(each, family, nowMs), tell)),
      ];
      break;
    }
    case "other":
      failed = [failing("signature", signatureOf(lesson.text), lesson.text, signature)]
        .filter(isNew)
        .map((each) => withStreak(tell(marked(breakStreak(each, witness), family, nowMs), "failure"), nowMs));
      break;
    case "login":
      failed = [trip(failing("login", contexts.login, lesson.text, { ...infra, threshold: 1 }), null, nowMs)];
      break;
    case "quota": {
      const settings = { ...infra, threshold: 1, cooldownMs: Math.min(lesson.backoffMs, infra.maxCooldownMs) };
      failed = [trip(failing("quota", contexts.quota, lesson.text, settings), lesson.resetMs, nowMs)];
    }
  }

  // Whatever the lesson, the job gives back every probe that it holds.
  const after = current.map((before) => {
    const each = failed.find(({ context }) => context === before.context) ?? before;
    const isOwn = Object.values(contexts).includes(each.context) || (each.kind === "signature" && holdsProbe(each, id));
    if (lesson.type === "success" && isOwn) return forgive(tell(each, "success"), nowMs);
    return holdsProbe(each, id) ? tell(each, "void") : each;
  });
  const added = failed.filter(({ context }) => !known.some((each) => each.context === context));
  return {
    changed: [...after.filter((each, index) => canonicalJson(each) !== canonicalJson(known[index])), ...added],
    counted: [...new Set([...witness.counted, ...failed.map(({ context }) => context)])],
  };
}

function holdsProbe({ breaker }: LaneBreaker, id: string): boolean {
  return breaker.state === "half_open" && breaker.probe.holder === id;
}

function marked(each: LaneBreaker, family: string, atMs: number): LaneBreaker {
  return { ...each, marks: [...each.marks, { family, atMs, counted: false }].slice(-MAX_MARKS) };
}

/** Gaps in one family are that task's fault. Once they span two they are the lane's, the earlier ones included. */
function countGaps(
  infra: LaneBreaker,
  tell: (each: LaneBreaker, outcome: "failure", atMs: number) => LaneBreaker,
): LaneBreaker {
  const { marks } = infra;
  if (new Set(marks.map(({ family }) => family)).size < 2) return infra;
  // The last to be counted is this job's own, so that the cooldown starts now.
  const uncounted = marks.filter(({ counted }) => !counted);
  const room =
    infra.breaker.state === "closed"
      ? infra.settings.threshold - Math.max(infra.breaker.inARow, infra.breaker.recentMs.length)
      : 1;
  const told = uncounted.slice(-Math.max(1, room)).reduce((each, { atMs }) => tell(each, "failure", atMs), infra);
  return { ...told, marks: marks.map((mark) => ({ ...mark, counted: true })) };
}

/** A success ends the run of gaps, but those within the window still count. */
function forgive(each: LaneBreaker, nowMs: number): LaneBreaker {
  if (each.breaker.state !== "closed") return each;
  const isRecent = ({ atMs }: { atMs: number }): boolean => nowMs - atMs <= (each.settings.windowMs ?? 0);
  return { ...each, marks: each.kind === "infra" ? each.marks.filter(isRecent) : [] };
}

/** Outside its window, a signature counts only the failures of one family with no success between them. */
function breakStreak(each: LaneBreaker, { family, succeededAtMs }: Witness): LaneBreaker {
  const last = each.marks.at(-1);
  const goesOn = last?.family === family && (succeededAtMs ?? -1) < last.atMs;
  return goesOn || each.breaker.state !== "closed" ? each : { ...each, breaker: { ...each.breaker, inARow: 0 } };
}

/** Keeps the marks of the failures that count, since only their families are refused. */
function withStreak(each: LaneBreaker, nowMs: number): LaneBreaker {
  return { ...each, marks: each.marks.slice(-viewBreaker(each.breaker, each.settings, nowMs).errors) };
}

/** Opens at once. Jobs that were already under way add nothing, unless they know of a later reset. */
function trip(each: LaneBreaker, resetMs: number | null, nowMs: number): LaneBreaker {
  const { breaker, settings } = each;
  const told = tellBreaker(breaker, settings, { outcome: "failure" }, nowMs);
  if (resetMs === null || told.state !== "open") return { ...each, breaker: told };
  const earlierMs = breaker.state === "open" ? breaker.untilMs : 0;
  return { ...each, breaker: { ...told, untilMs: Math.max(earlierMs, nowMs + resetMs) } };
}
