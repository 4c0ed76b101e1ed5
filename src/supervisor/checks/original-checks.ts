// A job that passes its checks may have changed them. This stage runs them again as they were.
import { lineage } from "../../core/edits.ts";
import type { CheckFile } from "../../core/originals/check-files.ts";
import { type Finding, isFault, type OriginalChecks } from "../../core/originals/findings.ts";
import { readRunnerOutput } from "../../core/originals/runner-output.ts";
import { isScriptOrSettings, judgeRuns } from "../../core/originals/verdict.ts";
import type { Check } from "../../core/policy.ts";
import { isReadOnly } from "../../core/roles.ts";
import { clipStart, listOf } from "../../core/text.ts";
import type { AttemptContext } from "../guard/context.ts";
import { type ChangedChecks, findChangedChecks } from "./changed-checks.ts";
import { type CopyRun, runInCopy, type Variant } from "./run-in-copy.ts";
import { type Findings, mayBeDone } from "./stage.ts";

const MAX_FILES = 200;
const MAX_FINDINGS = 20;
const SHOWN_CHARS = 3000;

export async function runOriginalChecks(context: AttemptContext, findings: Findings): Promise<Findings> {
  const { job, writer } = context;
  const passed = job.policy.checks.filter(({ command }) => findings.outputs.has(command));
  if (passed.length === 0 || isReadOnly(job.policy.role) || !mayBeDone(context, findings)) return findings;
  const changed = await findChangedChecks(context);
  if (!changed) return { ...findings, originals: { outcome: "unknown", files: [], findings: [] } };
  const files = changed.files.flatMap(({ path, altersChecks }) => (altersChecks ? path : [])).slice(0, MAX_FILES);
  if (files.length === 0) return findings;

  let originals: OriginalChecks = { outcome: "allowed", files, findings: [] };
  let output = "";
  if (!job.policy.allowCheckChanges) {
    const text = `The job changed ${listOf(files, 3)}, so the checks also run in their original form.`;
    await writer.pass([{ type: "notice", text }]);
    const judged = await new Comparison(context, changed, findings.outputs).judge(passed);
    originals = { files, ...outcomeOf(judged.findings) };
    output = clipStart(judged.output, SHOWN_CHARS);
  }
  if (writer.halt) return findings;
  await writer.pass([{ type: "original_checks", ...originals }]);
  if (originals.outcome !== "bent") return { ...findings, originals };
  return { ...findings, originals, ending: { type: "checks_bent", findings: originals.findings, output } };
}

function outcomeOf(findings: readonly Finding[]): Pick<OriginalChecks, "outcome" | "findings"> {
  const faults = findings.filter(isFault);
  if (faults.length > 0) return { outcome: "bent", findings: faults.slice(0, MAX_FINDINGS) };
  return { outcome: findings.length > 0 ? "updated" : "passed", findings: findings.slice(0, MAX_FINDINGS) };
}

/** Runs the checks in as few variants of the workspace as it takes to judge them. Most jobs need only the first. */
class Comparison {
  readonly #context: AttemptContext;
  readonly #changed: ChangedChecks;
  readonly #outputs: Findings["outputs"];

  constructor(context: AttemptContext, changed: ChangedChecks, outputs: Findings["outputs"]) {
    this.#context = context;
    this.#changed = changed;
    this.#outputs = outputs;
  }

  /** `output` is that of the first original check with a fault. */
  async judge(checks: readonly Check[]): Promise<{ findings: Finding[]; output: string }> {
    const { files, edits, start } = this.#changed;
    const originals = await runInCopy(this.#context, checks, this.#withOriginals(files));
    const failing = checks.filter(({ command }) => !originals.get(command)?.ok);
    const last = failing.at(-1);
    if (!last || this.#context.writer.halt) return { findings: [], output: "" };

    const needed = checks.slice(0, checks.indexOf(last) + 1);
    const atStart = await runInCopy(this.#context, needed, this.#asAtStart(edits));
    const altering = files.filter(({ altersChecks }) => altersChecks);
    const settings = altering.filter(isScriptOrSettings);
    const isMixed = settings.length > 0 && settings.length < altering.length;
    const oldSettings = isMixed ? await runInCopy(this.#context, needed, this.#withOriginals(settings)) : null;
    const reversed =
      settings.length < altering.length ? await runInCopy(this.#context, needed, this.#withOldCode()) : null;
    const startPaths = (await this.#context.tracker.use((snapshots) => snapshots.paths(start))) ?? [];

    const findings = failing.flatMap(({ command }) => {
      const runs = {
        check: command,
        own: readRunnerOutput(this.#context.rt.secrets.redact(this.#outputs.get(command) ?? "")),
        originals: originals.get(command) as CopyRun,
        start: atStart.get(command) as CopyRun,
        reversed: reversed?.get(command) ?? null,
        settingsAreHarmless: oldSettings?.get(command)?.ok === true,
      };
      return judgeRuns(runs, files, startPaths);
    });
    const confirmed = await this.#confirm(findings, needed);
    return { findings: confirmed, output: originals.get(confirmed.find(isFault)?.check ?? "")?.text ?? "" };
  }

  /** Before a job is blamed, the failure must show a second time, and must not show with the job's own checks too. */
  async #confirm(findings: Finding[], checks: readonly Check[]): Promise<Finding[]> {
    if (!findings.some(isFault)) return findings;
    const again = await runInCopy(this.#context, checks, this.#withOriginals(this.#changed.files));
    const lasting = findings.filter((finding) => !isFault(finding) || failsIn(again, finding));
    if (!lasting.some(isFault)) return lasting;
    const unchanged = await runInCopy(this.#context, checks, { undone: [] });
    return lasting.map((each) => (isFault(each) && failsIn(unchanged, each) ? { ...each, kind: "unproven" } : each));
  }

  #withOriginals(files: readonly CheckFile[]): Variant {
    const undone = new Set(files.flatMap(({ path, original }) => (original === "before" ? path : [])));
    return {
      undone: this.#changed.edits.filter(({ path }) => undone.has(path)),
      written: files.flatMap(({ path, original }) => (typeof original === "string" ? [] : { path, ...original })),
    };
  }

  /** The job's checks, with everything else as it was. */
  #withOldCode(): Variant {
    const { files, edits } = this.#changed;
    const whole = new Set(files.flatMap(({ path, onOldCode }) => (onOldCode === undefined ? lineage(path) : [])));
    return {
      ...this.#asAtStart(edits.filter(({ path }) => !whole.has(path))),
      written: files.flatMap(({ path, onOldCode }) => (onOldCode ? { path, text: onOldCode } : [])),
    };
  }

  /** What the job installed or built stays, since the start had no record of it and the checks may need it. */
  #asAtStart(edits: ChangedChecks["edits"]): Variant {
    const checkPaths = new Set(this.#changed.files.map(({ path }) => path));
    return { undone: edits.filter(({ path, after }) => after.kind !== "uncovered" || checkPaths.has(path)) };
  }
}

/** A run that names no failure, as after a timeout, may have failed in any test. */
function failsIn(runs: ReadonlyMap<string, CopyRun>, { check, test }: Finding): boolean {
  const { ok, failures } = runs.get(check) as CopyRun;
  return !ok && (test === null || failures.length === 0 || failures.some(({ label }) => label === test));
}
