import { AGENTS } from "../../agents/index.ts";
import type { Config } from "../../config/load.ts";
import type { Env } from "../../core/machine.ts";
import { DEFAULT_LANE } from "../../core/policy.ts";
import { findProgram } from "../../host/processes/find.ts";

/** For a job that names no lane. Where Claude Code is not installed, it is the first lane whose CLI is. */
export function defaultLaneOf({ lanes, source }: Config, env: Env): string {
  const installed = [...lanes.values()].filter(({ lane }) => {
    const { program } = AGENTS[lane.agent] ?? {};
    return program && (lane.command !== null || "PATH" in lane.env || findProgram(program, env, source.root));
  });
  const chosen =
    installed.find(({ lane }) => lane.name === DEFAULT_LANE) ??
    installed.find(({ settings }) => Object.keys(settings).length > 0) ??
    installed[0];
  return chosen?.lane.name ?? DEFAULT_LANE;
}
