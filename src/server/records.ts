// The records that the command's `--json` gives too. Each is typed by its interface, so that the two cannot drift apart.
import { z } from "zod";
import type { ApprovalRecord } from "../core/approval-record.ts";
import type { AuditEntry } from "../core/audit/chain.ts";
import type { BranchOverview } from "../core/branch-overview.ts";
import { JOB_STATES } from "../core/job.ts";
import type { LandingResult } from "../core/landing.ts";
import { clip } from "../core/text.ts";
import type { WaiverRecord } from "../supervisor/approvals/rules.ts";
import type { BreakerRecord } from "../supervisor/breakers/breakers.ts";
import type { EffectRecord } from "../supervisor/effects/list.ts";
import type { JobRecord } from "../supervisor/jobs/record.ts";
import type { Discarded } from "../supervisor/landing/discard.ts";

const LISTED_ANSWER_CHARS = 500;

export const time = z.iso.datetime();
export const grade = z.enum(["R0", "R1", "R2"]);
const [text, maybeText, maybeNumber] = [z.string(), z.string().nullable(), z.number().nullable()];
const open = z.looseObject({});

/** A schema for every field of a record. Nested values are described only as far as a caller needs. */
function record<Record>(id: string, fields: { [Key in keyof Required<Record>]: z.ZodType }): z.ZodType<Record> {
  return z.object(fields).meta({ id }) as unknown as z.ZodType<Record>;
}

export const approval = record<ApprovalRecord>("Approval", {
  id: text,
  job: maybeText,
  effect: maybeText,
  state: z.enum(["pending", "granted", "used", "denied", "withdrawn", "expired", "revoked"]),
  grade,
  reason: text,
  action: z.looseObject({
    tool: text,
    kind: text,
    command: text.optional(),
    paths: z.array(text),
    cwd: text.optional(),
  }),
  digest: text,
  requested_at: time,
  decided_by: maybeText,
  decided_via: maybeText,
  comment: maybeText,
});

const attempt = z.looseObject({
  number: z.int(),
  cause: text,
  lane: text,
  started_at: time,
  ended_at: time.nullable(),
});

export const job = record<JobRecord>("Job", {
  id: text,
  project: text,
  state: z.enum(JOB_STATES),
  title: text,
  lane: text,
  role: text,
  sandboxed: z.boolean(),
  sandbox: z
    .object({
      by: text,
      files: z.boolean(),
      secrets: z.boolean(),
      network: z.boolean(),
      refused_hosts: z.array(text),
      hidden_variables: z.array(text),
    })
    .nullable(),
  guarded: z.boolean(),
  parent: maybeText,
  after: maybeText,
  after_all: z.array(text),
  session: maybeText,
  schedule: maybeText,
  host: maybeText,
  workspace: text,
  worktree: z
    .object({ path: maybeText, branch: text, commit: maybeText, state: maybeText, landed: open.nullable() })
    .nullable(),
  unlanded_children: z.array(text),
  waits_for: maybeText,
  needs_person: z.boolean(),
  next_command: maybeText,
  signal: maybeText,
  reason: maybeText,
  code: maybeText,
  answer: maybeText.describe(
    `In a list, the inbox or a request, it is cut at ${LISTED_ANSWER_CHARS} characters. \`GET /api/jobs/{id}\` gives it whole.`,
  ),
  orphaned: z.boolean(),
  attempts: z.array(attempt),
  consults: z.array(attempt),
  reviews: z.array(attempt.extend({ verdict: z.enum(["approve", "changes"]).nullable(), findings: maybeText })),
  messages: z.array(z.object({ from: text, text, sent_at: time, delivered_at: time.nullable() })),
  original_checks: z.object({ outcome: text, files: z.array(text), findings: z.array(open) }).nullable(),
  changed_nothing: z.boolean(),
  unchecked: z.boolean(),
  checks: z.array(z.object({ command: text, ok: z.boolean() })),
  changes: z.looseObject({ count: z.int() }).nullable(),
  approvals: z.array(approval),
  retry_at: time.nullable(),
  usage: z.looseObject({ tokens: maybeNumber, cost_usd: maybeNumber, time_s: z.number() }).describe("Null is unknown."),
  limits: z.object({ tokens: maybeNumber, time_s: maybeNumber, cost_usd: maybeNumber }),
  handoff: z.object({ file: text, blocked: z.array(open) }).nullable(),
  created_at: time,
  updated_at: time,
});

/** Lists are read again at every change, and an answer may have a megabyte. */
export function listed(whole: JobRecord): JobRecord {
  return { ...whole, answer: whole.answer && clip(whole.answer, LISTED_ANSWER_CHARS) };
}

/** The record with further fields. */
export function withFields<Record, Fields extends z.ZodRawShape>(
  base: z.ZodType<Record>,
  fields: Fields,
): z.ZodType<Record & z.output<z.ZodObject<Fields>>> {
  return (base as unknown as z.ZodObject).extend(fields) as never;
}

const names = z.array(text);

export const branch = record<BranchOverview>("Branch", {
  id: text,
  project: text,
  title: text,
  branch: text,
  commit: text,
  into: text,
  after: names,
  size: z.object({ files: z.int(), added: z.int(), removed: z.int() }),
  checks: z.array(z.object({ command: text, ok: z.boolean() })),
  original_checks: open.nullable(),
  review: z.enum(["approve", "changes"]).nullable(),
  behind: z.int(),
  conflicts: names,
  conflicts_with: names,
  obstacles: names,
  unlanded_children: names,
  pull_request: maybeText,
});

export const landingResult = record<LandingResult>("LandingResult", {
  id: text,
  outcome: text,
  reason: text,
  into: maybeText,
  commit: maybeText,
  files: names,
  output: text,
  fails_without: z.boolean().optional(),
  url: text.optional(),
});

export const discarded = record<Discarded>("Discarded", {
  id: text,
  title: text,
  path: text,
  branch: text,
  commit: maybeText,
  commits: names,
  uncommitted: names,
  other_files: names,
  saved_in: text,
  kept_as: text,
});

export const rule = record<WaiverRecord>("Rule", {
  id: text,
  rule: open,
  max_grade: grade,
  added_by: text,
  project: maybeText.describe("Null for a rule that holds in every project."),
  expires_at: time.nullable(),
});

export const entry = record<AuditEntry>("AuditEntry", {
  project: text,
  chain: text.describe("A job's id, or `project`."),
  seq: z.int(),
  at: time,
  event: z.looseObject({ type: text }),
  prev: maybeText,
  hash: text,
});

export const breaker = record<BreakerRecord>("Breaker", {
  context: text,
  kind: text,
  lane: maybeText,
  state: z.enum(["closed", "open", "half_open"]),
  error_count: z.int(),
  threshold: z.int(),
  wait_s: z.number(),
  last_error: maybeText,
  escalated: z.boolean(),
  escalation_file: maybeText,
});

export const effect = record<EffectRecord>("Effect", {
  id: text,
  name: text,
  state: text,
  grade,
  payload: z.unknown(),
  result: z.unknown(),
  reason: maybeText,
  approved_by: maybeText,
  job: maybeText,
  created_at: time,
  updated_at: time,
});
