import { jobs } from "./001-jobs.ts";
import { recovery } from "./002-recovery.ts";
import { approvals } from "./003-approvals.ts";
import { sessions } from "./004-sessions.ts";
import { queue } from "./005-queue.ts";
import { lanes } from "./006-lanes.ts";
import { effects } from "./007-effects.ts";
import { serve } from "./008-serve.ts";
import { outbox } from "./009-outbox.ts";
import { fleet } from "./010-fleet.ts";
import { receipts } from "./011-receipts.ts";
import { messages } from "./012-messages.ts";
import { sandbox } from "./013-sandbox.ts";
import { allProjects } from "./014-all-projects.ts";

/** In SQL that both engines accept. A released migration is never changed: add the next one. */
export const MIGRATIONS: readonly (readonly string[])[] = [
  jobs,
  recovery,
  approvals,
  sessions,
  queue,
  lanes,
  effects,
  serve,
  outbox,
  fleet,
  receipts,
  messages,
  sandbox,
  allProjects,
];
