import { createHash } from "node:crypto";

/** All of one run's chance, from its seed. */
export class Random {
  #state: number;

  constructor(seed: number) {
    // Hashed, so that neighbouring seeds share nothing.
    this.#state = createHash("sha256").update(String(seed)).digest().readUInt32BE() || 1;
  }

  /** From `min` to `max`, both included. */
  int(min: number, max: number): number {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return min + Math.floor(((this.#state >>> 0) / 2 ** 32) * (max - min + 1));
  }

  chance(percent: number): boolean {
    return this.int(1, 100) <= percent;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.int(0, choices.length - 1)] as T;
  }

  some<T>(min: number, max: number, make: (index: number) => T): T[] {
    return Array.from({ length: this.int(min, max) }, (_, index) => make(index));
  }

  hex(bytes: number): string {
    return Buffer.from(this.some(bytes, bytes, () => this.int(0, 255))).toString("hex");
  }
}
