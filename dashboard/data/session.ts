import { signal } from "@preact/signals";
import { asError, send, signInProblem } from "./api.ts";
import { forgetDrafts } from "./drafts.ts";
import { keepToken, token } from "./token.ts";
import type { Grade, Me, Right, SignedIn } from "./types.ts";

export const me = signal<Me | null>(null);
export const redeeming = signal(false);

export async function signIn(secret: string): Promise<void> {
  const response = await send("session", { method: "POST", body: { secret }, bearer: null });
  const signedIn: SignedIn = await response.json();
  const replaced = token.value;
  signInProblem.value = null;
  me.value = signedIn.me;
  keepToken(signedIn.token);
  if (replaced && replaced !== signedIn.token) await revoke(replaced);
}

export async function redeemLink(code: string): Promise<void> {
  redeeming.value = true;
  await signIn(code).catch((thrown) => {
    signInProblem.value = asError(thrown).message;
  });
  redeeming.value = false;
}

export async function signOut(): Promise<void> {
  const ended = token.value;
  signInProblem.value = null;
  keepToken(null);
  forgetDrafts();
  await revoke(ended);
}

/** The browser has forgotten the token already, so a failure leaves nothing for a person to do. */
function revoke(bearer: string | null): Promise<unknown> {
  return send("session", { method: "DELETE", bearer }).catch(() => null);
}

token.subscribe((value) => {
  if (value === null) me.value = null;
});

export interface Need {
  right: Right;
  grade?: Grade;
}

const RANK: Record<Right, number> = { viewer: 0, submitter: 1, approver: 2 };

/** Why this sign-in may not do that, or null if it may. The server decides: this only spares a refusal. */
export function whyNot(who: Me | null, { right, grade }: Need): string | null {
  if (!who) return "Sign in first.";
  if (RANK[who.right] < RANK[right])
    return (
      (right === "approver" && who.limited_because) ||
      `This takes the ${right} right, and ${who.name} is a ${who.right}.`
    );
  return grade && grade > who.max_grade ? `This is ${grade}, and ${who.name} may decide up to ${who.max_grade}.` : null;
}
