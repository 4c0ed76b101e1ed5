import { sha256 } from "../core/digest.ts";
import type { Proof } from "../store/sign-ins.ts";
import { credentialHash } from "../supervisor/approvals/approvers.ts";
import { bearerOf, isSignInToken, type Person, personOf } from "../supervisor/approvals/sign-in.ts";
import { HttpError, type ServerContext } from "./route.ts";
import { admits } from "./scope.ts";

const LINK_MS = 12 * 3_600_000;
const MAX_FAILURES = 10;
const WINDOW_MS = 60_000;
const MAX_ADDRESSES = 10_000;

/** Identifies callers, and limits the rate of failed guesses from each address. */
export class Authenticator {
  readonly #context: ServerContext;
  #link: { codeHash: string; proof: Proof; expiresAtMs: number } | null = null;
  #window = { endsAtMs: 0, failures: new Map<string, number>() };

  constructor(context: ServerContext) {
    this.#context = context;
  }

  /** Gives the code of a link that signs in once. */
  offerLink(proof: Proof): string {
    const { randomHex, clock } = this.#context.rt;
    const code = randomHex(24);
    this.#link = { codeHash: sha256(code), proof, expiresAtMs: clock.nowMs() + LINK_MS };
    return code;
  }

  async identify(bearer: string, address: string): Promise<Person> {
    if (bearer === "") throw unauthenticated("Send a credential in the header `Authorization: Bearer …`, or sign in.");
    const find = (): Promise<Person | null> => bearerOf(this.#context.rt, bearer).then(this.#ifAdmitted);
    // Sign-in tokens skip the rate limit. An agent shares the loopback address, and its guesses must not lock a person
    // out.
    const person = await (isSignInToken(bearer) ? find() : this.#attempt(address, find));
    if (person) return person;
    throw unauthenticated(
      "That is no credential or sign-in for this project. It may have been revoked, or have expired.",
    );
  }

  /** `secret` is the link's code, or a credential. */
  async signIn(secret: string, address: string): Promise<Person> {
    const { rt } = this.#context;
    const person = await this.#attempt(address, () => {
      const proof = this.#takeLink(secret) ?? { credentialHash: credentialHash(secret) };
      return rt.store.read((tx) => personOf(tx, proof)).then(this.#ifAdmitted);
    });
    if (person) return person;
    throw unauthenticated(
      "That is no credential for this project, and no unused link. `belay serve` prints a new link when it starts, and `belay approvers add` gives a credential.",
    );
  }

  readonly #ifAdmitted = (person: Person | null): Person | null =>
    person && admits(this.#context.served, person) ? person : null;

  #takeLink(code: string): Proof | null {
    const link = this.#link;
    if (link?.codeHash !== sha256(code)) return null;
    this.#link = null;
    return this.#context.rt.clock.nowMs() < link.expiresAtMs ? link.proof : null;
  }

  async #attempt(address: string, find: () => Promise<Person | null>): Promise<Person | null> {
    this.#enforceRateLimit(address);
    const person = await find();
    // Checked again, because guesses that are sent together all pass the first check.
    const failures = this.#enforceRateLimit(address);
    if (!person) failures.set(address, (failures.get(address) ?? 0) + 1);
    return person;
  }

  #enforceRateLimit(address: string): Map<string, number> {
    const nowMs = this.#context.rt.clock.nowMs();
    if (nowMs >= this.#window.endsAtMs) this.#window = { endsAtMs: nowMs + WINDOW_MS, failures: new Map() };
    const { endsAtMs, failures } = this.#window;
    if ((failures.get(address) ?? 0) < MAX_FAILURES && failures.size < MAX_ADDRESSES) return failures;
    const waitS = String(Math.ceil((endsAtMs - nowMs) / 1000));
    throw new HttpError(429, "too_many_attempts", `Too many sign-ins have failed. Try again in ${waitS}s.`, {
      "retry-after": waitS,
    });
  }
}

function unauthenticated(message: string): HttpError {
  return new HttpError(401, "unauthenticated", message, { "www-authenticate": "Bearer" });
}
