import { policyFor } from "../../config/policy.ts";
import { BelayError } from "../../core/errors.ts";
import { projectAddresses } from "../../host/sandbox/mirrors.ts";
import { findJobByKey } from "../../store/jobs.ts";
import type { JobRequest } from "../jobs/request.ts";
import { withJobSecrets } from "../secrets.ts";
import { chooseLocation } from "../workspace/location.ts";
import { checksOf, type LandingContext, setUpAndCheck } from "./check-commit.ts";
import { withLandingLock } from "./destination.ts";

const SHOWN_LINES = 8;

/**
 * Tries the set-up and the checks once, while the person is still there, unless all these jobs exist already. A failed
 * set-up would fail every job, so that is thrown. Failing checks may be what the jobs are for.
 */
export async function rehearse(shared: LandingContext, requests: readonly JobRequest[]): Promise<void> {
  const { rt, project, config, say } = shared;
  const known = await rt.store.read((tx) =>
    Promise.all(requests.map(({ key }) => findJobByKey(tx, project, key ?? ""))),
  );
  const request = requests.find((_, index) => !known[index]);
  if (!request) return;
  const policy = policyFor(config, request);
  const where = { request, policy, parent: undefined, after: [], isInForeground: true };
  const location = await chooseLocation(rt, { project, id: "rehearsal" }, where);
  const { worktree } = location;
  if (!worktree) return;
  const addresses = projectAddresses(worktree.source, rt.env);
  const job = { ...location, ancestors: [], policy: { ...location.policy, addresses } };

  say("Trying the set-up once, before anything is queued.");
  const context = { ...shared, rt: await withJobSecrets(rt, job) };
  const failure = await withLandingLock(context, worktree.gitFolder, () =>
    setUpAndCheck(context, worktree.base, [job]),
  );
  if (failure?.outcome === "setup_failed")
    throw new BelayError(
      "bad_config",
      `${failure.reason} Nothing was queued. Correct \`worktree\` in belay.yaml, and submit again.`,
    );
  for (const line of failure?.output.split("\n").filter(Boolean).slice(-SHOWN_LINES) ?? []) say(`    | ${line}`);
  if (failure) say(`The checks fail at the start, so each job will have to mend that too. ${failure.reason}`);
  else if (checksOf(config, [job]).length > 0) say("The checks pass at the start.");
  else say("No check is set, so nothing will test the jobs' work. Add `checks` to belay.yaml, or pass --check.");
}
