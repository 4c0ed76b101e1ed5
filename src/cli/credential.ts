import { BelayError } from "../core/errors.ts";
import { readIfPresent } from "../host/files.ts";
import { askSecret, hasTerminal } from "./ask.ts";

export interface CredentialOption {
  credentialFile?: string;
}

/** Never from an argument, which any process on the machine could read. */
export async function readCredential({ credentialFile }: CredentialOption): Promise<string> {
  const fromFile = credentialFile === undefined ? null : readIfPresent(credentialFile);
  if (credentialFile !== undefined && fromFile === null)
    throw new BelayError("bad_input", `There is no file ${credentialFile}. Check the path.`);
  const credential =
    fromFile || process.env.BELAY_CREDENTIAL || (hasTerminal() ? await askSecret("Approver's credential: ") : null);
  if (credential) return credential;
  throw new BelayError(
    "refused",
    "This takes an approver's credential, in BELAY_CREDENTIAL or --credential-file. docs/approvals.md says how to get one.",
  );
}
