import { signIn } from "../data/session.ts";
import { useAction } from "../data/use-action.ts";
import { onSubmit } from "./forms.tsx";
import { Problem } from "./states.tsx";

export function CredentialForm({ onDone, problem }: { onDone?: () => void; problem?: string | null }) {
  const { run, busy, error } = useAction();
  return (
    <form class="stack" onSubmit={onSubmit(({ secret = "" }) => run(() => signIn(secret).then(onDone)))}>
      {/* A password manager files a password under a user name. */}
      <input type="text" name="username" autocomplete="username" value="belay" hidden readOnly />
      <label class="field">
        Credential
        <input type="password" name="secret" autocomplete="current-password" required data-first />
      </label>
      <Problem text={error ?? (busy ? null : problem)} />
      <button type="submit" class="primary" aria-disabled={busy}>
        Sign in
      </button>
    </form>
  );
}
