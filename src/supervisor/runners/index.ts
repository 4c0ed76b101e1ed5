import type { Spend } from "../../core/spend.ts";
import type { AttemptContext } from "../guard/context.ts";
import { type Loop, libraryRunner } from "./library.ts";
import { ProcessRunner } from "./process.ts";
import type { Runner } from "./runner.ts";

/** `spend` is what the job used before this attempt. `loop` is the code of a program that uses the library. */
export async function runnerFor(context: AttemptContext, spend: Spend, loop: Loop | undefined): Promise<Runner> {
  const { mode } = context;
  switch (mode.kind) {
    case "process":
      return new ProcessRunner(context, spend);
    case "tmux": {
      const { tmuxRunner } = await import("./tmux/run.ts");
      return tmuxRunner(context, mode.session);
    }
    case "library":
      return libraryRunner(context, loop);
    case "by_hand":
      throw new Error("No worker runs an agent that a person started: it has a supervisor of its own.");
  }
}
