import { useDraft } from "../../data/drafts.ts";
import { href } from "../../data/route.ts";
import type { Landing } from "../../data/types.ts";
import { Badge } from "../../parts/badge.tsx";
import { ProjectName } from "../../parts/project.tsx";
import { Problem } from "../../parts/states.tsx";
import { Exact, Prose, WebLink, Words } from "../../parts/text.tsx";
import { Ago } from "../../parts/time.tsx";

const MAX_DISMISSED = 100;

export function isLanding(landings: readonly Landing[], { project, id }: { project: string; id: string }): boolean {
  return landings.some((each) => each.state === "running" && each.project === project && each.jobs.includes(id));
}

/** Each stays, with its outcome, until the person dismisses it. */
export function Landings({ landings }: { landings: readonly Landing[] }) {
  const [dismissed, setDismissed] = useDraft<readonly string[]>("dismissed landings", []);
  return (
    <>
      {landings
        .filter(({ id }) => !dismissed.includes(id))
        .map((landing) => (
          <LandingCard
            key={landing.id}
            landing={landing}
            dismiss={() => setDismissed([...dismissed, landing.id].slice(-MAX_DISMISSED))}
          />
        ))}
    </>
  );
}

function isGood({ outcome }: Landing["results"][number]): boolean {
  return outcome === "landed" || outcome === "pull_request";
}

function headingOf({ state, pull_request, results }: Landing): string {
  if (state === "running") return pull_request ? "Opening pull requests…" : "Landing…";
  if (state === "failed") return pull_request ? "The pull requests were cut short" : "The landing was cut short";
  return `${pull_request ? "Pushed" : "Landed"} ${results.filter(isGood).length} of ${results.length}`;
}

function LandingCard({ landing, dismiss }: { landing: Landing; dismiss(): void }) {
  const { project, by, started_at, state, progress, results, titles, error } = landing;
  return (
    <section class="card stack landing" aria-label="Landing">
      <header class="spread">
        <div>
          <h2 aria-live="polite">{headingOf(landing)}</h2>
          <p class="about muted small">
            <ProjectName name={project} />
            <span>by {by}</span>
            <Ago at={started_at} />
          </p>
        </div>
        {state !== "running" && (
          <button type="button" onClick={dismiss}>
            Dismiss
          </button>
        )}
      </header>
      {progress.length > 0 && (
        <details class="more" open={state !== "ended"}>
          <summary>Progress</summary>
          <pre class="well" aria-live="polite">
            <Exact text={progress.join("\n")} tabs />
          </pre>
        </details>
      )}
      <Problem text={error} />
      {results.map((result) => (
        <div key={result.id} class="result">
          <Badge tone={isGood(result) ? "good" : "bad"}>{result.outcome.replaceAll("_", " ")}</Badge>
          <div>
            <a href={href(`/review/${result.id}`)}>
              <Words text={titles[result.id] ?? result.id} />
            </a>
            <p class="muted small">{result.url ? <WebLink url={result.url} /> : <Prose text={result.reason} />}</p>
            {result.output && (
              <details class="more">
                <summary>What the check printed</summary>
                <pre class="well">
                  <Exact text={result.output} tabs />
                </pre>
              </details>
            )}
          </div>
        </div>
      ))}
    </section>
  );
}
