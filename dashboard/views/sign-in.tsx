import { useEffect } from "preact/hooks";
import { signInProblem } from "../data/api.ts";
import { CredentialForm } from "../parts/credential-form.tsx";
import { Brand } from "./frame.tsx";

/** It stands in for the page that was asked for, whose address stays. */
export function SignInPage() {
  useEffect(() => {
    document.title = "Sign in · Belay";
  }, []);
  return (
    <main class="sign-in">
      <Brand />
      <div class="card stack">
        <h1>Sign in</h1>
        <CredentialForm problem={signInProblem.value} />
      </div>
      <p class="muted small">
        No credential? <code>belay serve</code> prints a link that signs you in once, and{" "}
        <code>belay approvers add NAME</code> gives a credential to keep.
      </p>
    </main>
  );
}
