// Types only: nothing of the server, and none of its schemas, may reach the bundle.
export type { Right } from "../../src/core/approval.ts";
export type { ApprovalRecord as Approval } from "../../src/core/approval-record.ts";
export type { AuditEntry as Entry } from "../../src/core/audit/chain.ts";
export type { Fact } from "../../src/core/audit/entries.ts";
export type { JobState } from "../../src/core/job.ts";
export type { Grade } from "../../src/core/risk/judge.ts";
export type {
  AuditPage,
  Branch,
  Branches,
  Diff,
  Discard,
  HandoffItem,
  Inbox,
  JobDetail,
  JobPage,
  Landing,
  Lane,
  Lanes,
  Me,
  Request,
  Rollback,
  Rule,
  SignedIn,
  Submitted,
  Verification,
} from "../../src/server/shapes.ts";
export type { BreakerRecord as Breaker } from "../../src/supervisor/breakers/breakers.ts";
export type { EffectRecord as Effect } from "../../src/supervisor/effects/list.ts";
export type { JobRecord as Job } from "../../src/supervisor/jobs/record.ts";
