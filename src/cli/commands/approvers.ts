import type { Right } from "../../core/approval.ts";
import { BelayError } from "../../core/errors.ts";
import type { Grade } from "../../core/risk/judge.ts";
import { addApprover, approversOf, revokeApprover } from "../../supervisor/approvals/approvers.ts";
import { askYesOrNo, hasTerminal } from "../ask.ts";
import { inProject } from "../context.ts";
import { type CredentialOption, readCredential } from "../credential.ts";
import type { JsonOption } from "../options.ts";
import { out, print, printJson, safe, say, table } from "../view/terminal.ts";

interface AddOptions extends JsonOption, CredentialOption {
  right: Right;
  grade: Grade;
  project?: string[];
}

export function add(name: string, options: AddOptions): Promise<void> {
  return inProject(async (rt, project) => {
    const isFirst = (await approversOf(rt)).length === 0;
    if (isFirst && !hasTerminal())
      throw new BelayError("refused", "The first approver is enrolled at a terminal, while no job runs.");
    const projects = options.project?.map((each) => (each === "." ? project.name : each)) ?? null;
    const credential = await addApprover(
      rt,
      project.name,
      { name, right: options.right, maxGrade: options.grade, projects },
      isFirst ? null : await readCredential(options),
    );
    if (isFirst) say("From now on, a browser that signed in by a link needs a credential to approve.");
    if (options.json) return printJson({ name, right: options.right, max_grade: options.grade, projects, credential });
    say(
      `This is ${name}'s credential. It is shown only once. Keep it where no agent can read it, such as a password manager.`,
    );
    print(credential);
  });
}

/** For `belay init`. */
export async function offerFirstApprover(): Promise<void> {
  if (!hasTerminal()) return;
  const actor = await inProject(async (rt) => ((await approversOf(rt)).length === 0 ? rt.actor : null));
  const question = `To approve a job's requests from outside its own terminal, you need a credential. Enrol ${actor} now?`;
  if (actor && (await askYesOrNo(question))) await add(actor, { right: "approver", grade: "R2" });
}

export function list({ json }: JsonOption): Promise<void> {
  return inProject(async (rt) => {
    const approvers = (await approversOf(rt)).map(({ name, right, maxGrade, projects, addedBy }) => ({
      name,
      right,
      max_grade: maxGrade,
      projects,
      added_by: addedBy,
    }));
    if (json) return printJson({ approvers });
    const rows = approvers.map((each) =>
      [
        each.name,
        each.right,
        each.right === "approver" ? each.max_grade : "-",
        each.added_by,
        each.projects?.join(", ") ?? "all",
      ].map(safe),
    );
    print(
      rows.length > 0
        ? table([["NAME", "RIGHT", "UP TO", "ADDED BY", "PROJECTS"].map(out.dim), ...rows])
        : "Nobody is enrolled. Run `belay approvers add NAME`.",
    );
  });
}

export function revoke(name: string, options: JsonOption & CredentialOption): Promise<void> {
  return inProject(async (rt, project) => {
    await revokeApprover(rt, project.name, name, await readCredential(options));
    if (options.json) printJson({ name, revoked: true });
    else print(`${safe(name)} is no longer an approver.`);
  });
}
