import { useState } from "preact/hooks";
import { formatCount, plural } from "../../../src/core/text.ts";
import { get, post } from "../../data/api.ts";
import { within } from "../../data/projects.ts";
import type { Verification } from "../../data/types.ts";
import { useReader } from "../../data/use-read.ts";
import { Icon } from "../../parts/icon.tsx";
import { Act, SUBMITTER } from "../../parts/rights.tsx";
import { Prose } from "../../parts/text.tsx";
import { Ago } from "../../parts/time.tsx";

export function Verified({ project }: { project: string }) {
  const path = within({ project }, "audit/verification");
  const [presses, setPresses] = useState(0);
  // Opening the page gives the server's last result, and the button a new one.
  const { data, error, busy } = useReader(
    String(presses),
    (signal) => (presses > 0 ? post<Verification>(path) : get<Verification>(path, signal)),
    false,
  );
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
      <Act need={SUBMITTER} off={busy} onPress={() => setPresses(presses + 1)}>
        Verify
      </Act>
    </section>
  );
}
