export { BelayError, type ErrorCode } from "../core/errors.ts";
export { confine } from "./confine.ts";
export { openBelay } from "./open.ts";
export type {
  Belay,
  EffectContext,
  EffectOptions,
  Job,
  JobOptions,
  StepOptions,
  SubmitOptions,
  SupervisedJob,
  ToolOptions,
} from "./types.ts";
