import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign, verify } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Keyring, Seal, Signer } from "../core/audit/chain.ts";
import { sha256 } from "../core/digest.ts";
import { BelayError } from "../core/errors.ts";
import { createFile, readIfPresent } from "./files.ts";

const KEY_NAME = /^ed25519-[0-9a-f]{16}$/;
const REMEMBERED_SEALS = 256;

export interface NamedKey {
  name: string;
  pem: string;
  file: string;
}

/** Seals with `keys/signing.key` under the home, made on first use, and trusts every `keys/<name>.pub` beside it. */
export class HomeKeys implements Signer {
  readonly #folder: string;
  /** Checking a signature costs more than the rest of a guarded call, and the last head is nearly always our own. */
  readonly #made = new Set<string>();
  #own: (NamedKey & { secret: KeyObject }) | undefined;

  constructor(home: string) {
    this.#folder = join(home, "keys");
  }

  publicKey(): NamedKey {
    const { name, pem, file } = this.#load();
    return { name, pem, file };
  }

  seal(text: string): Seal {
    const { name, secret } = this.#load();
    const signature = sign(null, Buffer.from(text), secret).toString("base64");
    if (this.#made.size >= REMEMBERED_SEALS) this.#made.clear();
    this.#made.add(`${name} ${signature} ${text}`);
    return { key: name, signature };
  }

  check(text: string, seal: Seal): ReturnType<Keyring["check"]> {
    if (this.#made.has(`${seal.key} ${seal.signature} ${text}`)) return "valid";
    const file = join(this.#folder, `${seal.key}.pub`);
    const pem = KEY_NAME.test(seal.key) ? readIfPresent(file) : null;
    return pem === null ? "unknown_key" : keyringOf([{ pem, file }]).check(text, seal);
  }

  #load(): NamedKey & { secret: KeyObject } {
    if (this.#own) return this.#own;
    const secretFile = join(this.#folder, "signing.key");
    if (readIfPresent(secretFile) === null) {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      // Of two processes that start together one wins, and both read the winner's key.
      createFile(
        secretFile,
        String(generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" })),
        0o600,
      );
    }
    const secret = parseKey(createPrivateKey, readIfPresent(secretFile) ?? "", secretFile);
    const key = createPublicKey(secret);
    const name = nameOf(key);
    const own = {
      name,
      secret,
      pem: String(key.export({ type: "spki", format: "pem" })),
      file: join(this.#folder, `${name}.pub`),
    };
    if (readIfPresent(own.file) === null) createFile(own.file, own.pem);
    this.#own = own;
    return own;
  }
}

/** Trusts these public keys and no other. */
export function keyringOf(files: readonly { pem: string; file: string }[]): Keyring {
  const keys = new Map(
    files.map(({ pem, file }) => parseKey(createPublicKey, pem, file)).map((key) => [nameOf(key), key]),
  );
  return {
    check(text, seal) {
      const key = keys.get(seal.key);
      if (!key) return "unknown_key";
      return verify(null, Buffer.from(text), key, Buffer.from(seal.signature, "base64")) ? "valid" : "invalid";
    },
  };
}

function nameOf(key: KeyObject): string {
  return `ed25519-${sha256(key.export({ type: "spki", format: "der" }).toString("hex")).slice(0, 16)}`;
}

function parseKey(parse: (pem: string) => KeyObject, pem: string, file: string): KeyObject {
  try {
    return parse(pem);
  } catch (cause) {
    throw new BelayError("bad_input", `${file} is not a key in PEM form. Replace it with a sound copy.`, { cause });
  }
}
