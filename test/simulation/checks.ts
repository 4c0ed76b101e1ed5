// The bundle gives a landing this in place of supervisor/landing/check-commit.ts, which needs real folders.
import type { CheckFailure, LandingContext } from "../../src/supervisor/landing/check-commit.ts";

export interface SimulatedLanding extends LandingContext {
  passes(commit: string): Promise<boolean>;
}

export function checksOf(): { folder: string; command: string }[] {
  return [{ folder: "", command: "test" }];
}

export async function checkCommit(context: SimulatedLanding, commit: string): Promise<CheckFailure | null> {
  if (await context.passes(commit)) return null;
  return { outcome: "checks_failed", reason: "`test` failed.", output: "", command: "test" };
}

export function stopIfCalledOff(): void {}
