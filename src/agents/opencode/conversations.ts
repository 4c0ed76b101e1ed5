// Where a launch keeps its conversation. The person's own database also holds accounts and permissions, which a job in
// the sandbox must not be able to change. Such a job has a database of its own, whose name ends its conversation's id.
import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../../core/machine.ts";
import type { Launch } from "../agent.ts";
import { dataFolder } from "./paths.ts";

/** In the CLI's data folder. */
export const JOB_DATABASES = "belay";

export interface ConversationPlace {
  /** The session to resume. Null if there is none, or if it is out of this launch's reach. */
  session: string | null;
  env: Env;
  /** The id under which Belay stores a session of this launch. */
  idOf(session: string): string;
}

export function placeConversation({ conversation, sandboxed, env }: Launch): ConversationPlace {
  const [, session = null, known] = /^(\w+)@(\w+)$/.exec(conversation ?? "") ?? [];
  if (!known && !sandboxed) return { session: conversation, env: {}, idOf: (id) => id };
  const name = known ?? randomBytes(6).toString("hex");
  const folder = join(dataFolder(env), JOB_DATABASES);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return { session, env: { OPENCODE_DB: join(folder, `${name}.db`) }, idOf: (id) => `${id}@${name}` };
}
