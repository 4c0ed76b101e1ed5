import { type AuditEntry, type ChainHead, hashOf, headText, type Keyring, PROJECT_CHAIN, type Seal } from "./chain.ts";

const MAX_PROBLEMS = 20;

export interface Verification {
  entries: number;
  chains: number;
  /** Empty when the trail is whole. Only the first few are kept. */
  problems: string[];
}

/** Checks a trail that arrives chain by chain, in memory that grows with the chains and not with the entries. */
export class TrailVerifier {
  readonly #keyring: Keyring;
  readonly #tails = new Map<string, AuditEntry>();
  readonly #opened: string[] = [];
  readonly #problems: string[] = [];
  readonly #unknownKeys = new Set<string>();
  #previous: AuditEntry | null = null;
  #entries = 0;

  constructor(keyring: Keyring) {
    this.#keyring = keyring;
  }

  report(problem: string): void {
    if (this.#problems.length < MAX_PROBLEMS) this.#problems.push(problem);
  }

  add(entry: AuditEntry): void {
    const name = `entry ${entry.seq} of chain ${entry.chain}`;
    const tail = this.#tails.get(entry.chain);
    const expected = (tail?.seq ?? 0) + 1;
    if (hashOf(entry) !== entry.hash) this.report(`${name} was edited`);
    else if (entry.seq !== expected)
      this.report(`${name} stands where entry ${expected} should: entries were removed or reordered`);
    else if (entry.prev !== (tail?.hash ?? null))
      this.report(`${name} does not follow the entry before it, which was replaced`);
    else if (tail && tail !== this.#previous) this.report(`${name} is apart from its chain: entries were reordered`);
    else if (entry.event.type === "chain.unsealed") this.report(`${name} was added to a head that had no valid seal`);
    else if (entry.event.type === "chain.inherited")
      this.checkSeal(
        `the head before ${name}`,
        headText({ ...entry, seq: entry.seq - 1, hash: entry.prev ?? "" }),
        entry.event,
      );
    else if (entry.event.type === "chain.opened" && entry.chain === PROJECT_CHAIN) this.#opened.push(entry.event.job);
    this.#tails.set(entry.chain, entry);
    this.#previous = entry;
    this.#entries++;
  }

  checkSeal(what: string, text: string, seal: Seal): void {
    const result = this.#keyring.check(text, seal);
    if (result === "invalid") this.report(`${what} does not match its seal`);
    if (result !== "unknown_key" || this.#unknownKeys.has(seal.key)) return;
    this.#unknownKeys.add(seal.key);
    this.report(
      `${what} is sealed by key ${seal.key}, which is not here: pass its public key with --key, or see \`belay audit trust\``,
    );
  }

  /** `heads` are in the order in which the chains should have come. */
  finish(heads: readonly ChainHead[]): Verification {
    const sealed = new Set(heads.map((head) => head.chain));
    for (const head of heads) {
      const tail = this.#tails.get(head.chain);
      if (!tail) this.report(`chain ${head.chain} was removed whole`);
      else if (tail.seq < head.seq)
        this.report(`chain ${head.chain} was cut: it ends at entry ${tail.seq} of ${head.seq}`);
      else if (tail.hash !== head.hash) this.report(`chain ${head.chain} does not end at its sealed head`);
      this.checkSeal(`the head of chain ${head.chain}`, headText(head), head.seal);
    }
    for (const chain of new Set([...this.#tails.keys(), ...this.#opened])) {
      if (!sealed.has(chain))
        this.report(`chain ${chain} ${this.#tails.has(chain) ? "has no sealed head" : "was removed whole"}`);
    }
    if (this.#tails.size > 0 && !sealed.has(PROJECT_CHAIN)) this.report(`chain ${PROJECT_CHAIN} was removed whole`);
    const order = [...this.#tails.keys()];
    if (this.#problems.length === 0 && heads.some((head, index) => head.chain !== order[index]))
      this.report("the chains were reordered");
    return this.result();
  }

  result(): Verification {
    return { entries: this.#entries, chains: this.#tails.size, problems: this.#problems };
  }
}
