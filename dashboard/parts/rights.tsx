import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { me, type Need, whyNot } from "../data/session.ts";
import { CredentialForm } from "./credential-form.tsx";
import { Dialog } from "./dialog.tsx";
import { Icon } from "./icon.tsx";
import { Prose } from "./text.tsx";

export const APPROVER: Need = { right: "approver" };
export const SUBMITTER: Need = { right: "submitter" };

/** Why a credential is being asked for. */
const asking = signal<string | null>(null);

function askForCredential(why: string): void {
  asking.value = why;
}

interface ActProps {
  need: Need;
  onPress(): void;
  class?: string;
  /** Enter in a field of its form presses it. */
  type?: "submit";
  /** It stays focusable, so that a keyboard does not lose its place. */
  off?: boolean;
  title?: string | undefined;
  "aria-pressed"?: boolean | undefined;
  children: ComponentChildren;
}

/** A button that takes a right. Without the right it asks for a credential, and the person presses it again. */
export function Act({ need, onPress, off = false, children, ...rest }: ActProps) {
  const lack = whyNot(me.value, need);
  return (
    <button
      type="button"
      {...rest}
      aria-disabled={off}
      onClick={() => off || (lack ? askForCredential(lack) : onPress())}
    >
      {lack && <Icon name="lock" />}
      {children}
    </button>
  );
}

export function RightsNote({ need }: { need: Need }) {
  const lack = whyNot(me.value, need);
  return lack ? (
    <p class="muted small">
      <Prose text={lack} />{" "}
      <button type="button" class="link" onClick={() => askForCredential(lack)}>
        Sign in with a credential
      </button>
    </p>
  ) : null;
}

export function CredentialDialog() {
  const why = asking.value;
  function close(): void {
    asking.value = null;
  }
  return why ? (
    <Dialog title="This needs a credential" onClose={close}>
      <p>
        <Prose text={why} />
      </p>
      <CredentialForm onDone={close} />
    </Dialog>
  ) : null;
}
