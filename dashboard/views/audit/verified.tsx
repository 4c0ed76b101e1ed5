import { formatCount, plural } from "../../../src/core/text.ts";
import type { Verification } from "../../data/types.ts";
import { useRead } from "../../data/use-read.ts";
import { Icon } from "../../parts/icon.tsx";
import { Prose } from "../../parts/text.tsx";
import { Ago } from "../../parts/time.tsx";

export function Verified() {
  const { data, error, busy, again } = useRead<Verification>("audit/verification", false);
  const result = busy || error ? undefined : data;
  const tone = result ? (result.ok ? "good" : "bad") : error ? "warn" : "quiet";
  const verdict = {
    good: "The record is intact",
    bad: "The record does not verify",
    warn: "Could not verify",
    quiet: "Verifying…",
  };
  return (
    <section class={`card verified ${tone}`} aria-label="Verification">
      <Icon name={tone === "bad" || tone === "warn" ? "alert" : "audit"} />
      <div role="status">
        <h2>{verdict[tone]}</h2>
        <p class="muted small">
          {result ? (
            <>
              {formatCount(result.entries)} {result.entries === 1 ? "entry" : "entries"} in{" "}
              {plural(result.chains, "chain")}, checked <Ago at={result.checked_at} />.
            </>
          ) : (
            <Prose text={error?.message ?? "Every hash and seal is checked."} />
          )}
        </p>
        {result?.ok === false && (
          <ul class="bullets">
            {[
              ...result.problems,
              "Keep a copy of the store, and compare it with an earlier export: `belay audit verify FILE`.",
            ].map((text) => (
              <li key={text}>
                <Prose text={text} />
              </li>
            ))}
          </ul>
        )}
      </div>
      <button type="button" aria-disabled={busy} onClick={() => busy || again()}>
        Verify
      </button>
    </section>
  );
}
