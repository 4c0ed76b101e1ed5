import type { Approver } from "../../core/approval.ts";
import { sha256 } from "../../core/digest.ts";
import { BelayError } from "../../core/errors.ts";
import { approverByHash, listApprovers } from "../../store/approvers.ts";
import { anyRunningJob } from "../../store/jobs.ts";
import { deleteSignIn, findSignIn, insertSignIn, type Proof } from "../../store/sign-ins.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";
import { authenticate, credentialHash } from "./approvers.ts";

const SIGN_INS = { project: "", id: "sign-ins" };
const SIGN_IN_MS = 30 * 86_400_000;
const TOKEN_PREFIX = "session_";

export interface Person extends Pick<Approver, "name" | "right" | "maxGrade" | "projects"> {
  proof: Proof;
  /** Why this person may not approve, and what to do about it. Null if they may. */
  limitedBecause: string | null;
}

/**
 * The identity that a server's sign-in link gives: the credential that the server was started with, or else the user
 * who started it. `project` is null for a server of all projects.
 */
export function proofOfLink(rt: Runtime, project: string | null, credential: string | null): Promise<Proof> {
  return rt.store.read(async (tx) => {
    if (credential === null) return { link: { name: rt.actor, project, alone: !(await anyRunningJob(tx)) } };
    const holder = await authenticate(tx, credential);
    if (project === null || sees(holder, project)) return { credentialHash: credentialHash(credential) };
    const { name } = holder;
    throw new BelayError("refused", `${name} has no rights in this project. \`belay approvers list\` shows who has.`);
  });
}

export function sees({ projects }: Pick<Approver, "projects">, project: string): boolean {
  return projects === null || projects.includes(project);
}

/** Whether they may act only in some projects. A link stands for the machine's own user, who may in all. */
export function isLimited({ proof, projects }: Person): boolean {
  return !("link" in proof) && projects !== null;
}

/** Null if its credential was revoked. */
export async function personOf(tx: Tx, proof: Proof): Promise<Person | null> {
  if ("credentialHash" in proof) {
    const holder = await approverByHash(tx, proof.credentialHash);
    if (!holder) return null;
    const limitedBecause =
      holder.right === "approver"
        ? null
        : `${holder.name} is a ${holder.right}. Sign in with an approver's credential.`;
    return { ...holder, proof, limitedBecause };
  }
  const { name, project } = proof.link;
  const limitedBecause = await whyLinkCannotApprove(tx, proof.link.alone);
  const right = limitedBecause ? "submitter" : "approver";
  return { name, right, maxGrade: "R2", projects: project === null ? null : [project], proof, limitedBecause };
}

/**
 * An agent could start a server too. So a link may approve only under the conditions for enrolling the first
 * approver: nobody is enrolled, and no job was running.
 */
async function whyLinkCannotApprove(tx: Tx, startedAlone: boolean): Promise<string | null> {
  if ((await listApprovers(tx)).length > 0)
    return "Approvers are enrolled, so this takes an approver's credential. Sign in with one.";
  if (startedAlone) return null;
  return "A job was running when this server started, so its link cannot approve. While none runs, start it again or run `belay approvers add NAME`.";
}

export function isSignInToken(bearer: string): boolean {
  return bearer.startsWith(TOKEN_PREFIX);
}

/** The person behind a bearer token, which is either a sign-in's token or a credential. */
export function bearerOf(rt: Runtime, bearer: string): Promise<Person | null> {
  return rt.store.read(async (tx) => {
    const proof = isSignInToken(bearer)
      ? await findSignIn(tx, sha256(bearer), rt.clock.nowMs())
      : { credentialHash: credentialHash(bearer) };
    return proof && personOf(tx, proof);
  });
}

/** Returns a token for the browser to keep, so that it need not keep the credential. */
export async function signIn(rt: Runtime, proof: Proof): Promise<string> {
  const token = TOKEN_PREFIX + rt.randomHex(32);
  await rt.store.write(SIGN_INS, async (tx) => {
    await deleteSignIn(tx, sha256(token), rt.clock.nowMs());
    await insertSignIn(tx, sha256(token), proof, rt.clock.nowMs() + SIGN_IN_MS);
  });
  return token;
}

export function signOut(rt: Runtime, token: string): Promise<void> {
  return rt.store.writeDurably(SIGN_INS, (tx) => deleteSignIn(tx, sha256(token), rt.clock.nowMs()));
}
