import { BelayError } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import { readIfPresent } from "../host/files.ts";
import { askSecret, hasTerminal } from "./ask.ts";

export interface CredentialOption {
  credentialFile?: string;
}

/** Never from an argument, which any process on the machine could read. */
export function givenCredential({ credentialFile }: CredentialOption, env: Env): string | null {
  const fromFile = credentialFile === undefined ? null : readIfPresent(credentialFile);
  if (credentialFile !== undefined && fromFile === null)
    throw new BelayError("bad_input", `There is no file ${credentialFile}. Check the path.`);
  return fromFile || env.BELAY_CREDENTIAL || null;
}

export async function readCredential(options: CredentialOption): Promise<string> {
  const credential =
    givenCredential(options, process.env) ?? (hasTerminal() ? await askSecret("Approver's credential: ") : null);
  if (credential) return credential;
  throw new BelayError(
    "refused",
    "This takes an approver's credential, in BELAY_CREDENTIAL or --credential-file. `belay approvers add NAME` gives one.",
  );
}
