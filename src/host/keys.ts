import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign, verify } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Keyring, Seal, Signer } from "../core/audit/chain.ts";
import { sha256 } from "../core/digest.ts";
import { BelayError } from "../core/errors.ts";
import { createFile, makePrivateFolder, PRIVATE_FILE, readIfPresent, replaceFile } from "./files.ts";

const KEY_NAME = /^ed25519-[0-9a-f]{16}$/;
const REMEMBERED_SEALS = 1024;

interface NamedKey {
  name: string;
  pem: string;
  file: string;
}

/** Seals with `keys/signing.key` under the home, made on first use, and trusts every `keys/<name>.pub` beside it. */
export class HomeKeys implements Signer {
  readonly #folder: string;
  /** Checking a signature costs more than the rest of a guarded call, and the last head is nearly always our own. */
  readonly #made = new Set<string>();
  readonly #known = new Map<string, KeyObject>();
  #own: OwnKey | undefined;

  constructor(home: string) {
    this.#folder = join(home, "keys");
  }

  publicKey(): NamedKey {
    const { name, key } = this.#load();
    return { name, pem: pemOf(key), file: this.#publicFile(name) };
  }

  seal(text: string): Seal {
    const { name, secret } = this.#load();
    const signature = sign(null, Buffer.from(text), secret).toString("base64");
    if (this.#made.size >= REMEMBERED_SEALS) this.#made.delete(this.#made.values().next().value as string);
    this.#made.add(`${name} ${signature} ${text}`);
    return { key: name, signature };
  }

  check(text: string, seal: Seal): ReturnType<Keyring["check"]> {
    if (this.#made.has(`${seal.key} ${seal.signature} ${text}`)) return "valid";
    const key = this.#trusted(seal.key);
    return key ? checkWith(key, text, seal) : "unknown_key";
  }

  trusts(name: string): boolean {
    return this.#trusted(name) !== undefined;
  }

  trust({ name, pem }: Omit<NamedKey, "file">): void {
    // The name is what a person has compared, so it must be this key's.
    if (nameOf(parseKey(createPublicKey, pem, `The stored key ${name}`)) !== name)
      throw new BelayError(
        "refused",
        `The key that the store holds as ${name} is another. Copy that host's keys/${name}.pub here.`,
      );
    makePrivateFolder(this.#folder);
    replaceFile(this.#publicFile(name), pem, PRIVATE_FILE);
  }

  #trusted(name: string): KeyObject | undefined {
    const file = this.#publicFile(name);
    const pem = this.#known.has(name) || !KEY_NAME.test(name) ? null : readIfPresent(file);
    const key = pem === null ? null : parseKey(createPublicKey, pem, file);
    if (key) this.#known.set(nameOf(key), key);
    return this.#known.get(name);
  }

  #publicFile(name: string): string {
    return join(this.#folder, `${name}.pub`);
  }

  #load(): OwnKey {
    if (this.#own) return this.#own;
    const secretFile = join(this.#folder, "signing.key");
    if (!existsSync(secretFile)) {
      makePrivateFolder(this.#folder);
      // Of two processes that start together one wins, and both read the winner's key.
      createFile(
        secretFile,
        String(generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" })),
        PRIVATE_FILE,
      );
    }
    const secret = parseKey(createPrivateKey, readFileSync(secretFile, "utf8"), secretFile);
    const key = createPublicKey(secret);
    const name = nameOf(key);
    if (!existsSync(this.#publicFile(name))) createFile(this.#publicFile(name), pemOf(key), PRIVATE_FILE);
    this.#known.set(name, key);
    this.#own = { name, key, secret };
    return this.#own;
  }
}

interface OwnKey {
  name: string;
  key: KeyObject;
  secret: KeyObject;
}

function pemOf(key: KeyObject): string {
  return String(key.export({ type: "spki", format: "pem" }));
}

function checkWith(key: KeyObject, text: string, { signature }: Seal): "valid" | "invalid" {
  return verify(null, Buffer.from(text), key, Buffer.from(signature, "base64")) ? "valid" : "invalid";
}

/** Trusts these public keys and no other. */
export function keyringOf(files: readonly { pem: string; file: string }[]): Keyring {
  const keys = new Map(
    files.map(({ pem, file }) => parseKey(createPublicKey, pem, file)).map((key) => [nameOf(key), key]),
  );
  return {
    check(text, seal) {
      const key = keys.get(seal.key);
      return key ? checkWith(key, text, seal) : "unknown_key";
    },
  };
}

function nameOf(key: KeyObject): string {
  return `ed25519-${sha256(key.export({ format: "jwk" }).x ?? "").slice(0, 16)}`;
}

function parseKey(parse: (pem: string) => KeyObject, pem: string, file: string): KeyObject {
  try {
    return parse(pem);
  } catch (cause) {
    throw new BelayError("bad_input", `${file} is not a key in PEM form. Replace it with a sound copy.`, { cause });
  }
}
