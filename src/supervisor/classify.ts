import { type Classified, classify, type FailureReport } from "../core/failures/classify.ts";
import type { Runtime } from "./runtime.ts";

export function classifyNow(rt: Pick<Runtime, "clock" | "timeZone">, report: FailureReport): Classified {
  return classify(report, { ms: rt.clock.nowMs(), timeZone: rt.timeZone() });
}
