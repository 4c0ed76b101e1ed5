import { useState } from "preact/hooks";
import { post } from "../../data/api.ts";
import { useDraft } from "../../data/drafts.ts";
import { within } from "../../data/projects.ts";
import { href } from "../../data/route.ts";
import type { Inbox } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { GradeBadge } from "../../parts/badge.tsx";
import { ProjectName } from "../../parts/project.tsx";
import { Act, RightsNote } from "../../parts/rights.tsx";
import { Exact, Fact, Json, Prose } from "../../parts/text.tsx";
import { Card, type DecisionResult } from "./card.tsx";

export function EffectCard({ effect, gone }: { effect: Inbox["effects"][number]; gone: boolean }) {
  const [result, setResult] = useDraft(`result ${effect.project} ${effect.id}`, "");
  const [outcome, setOutcome] = useState<DecisionResult | null>(null);
  const { run, busy, error } = useAction();
  const resolve = (done: boolean) =>
    run(async () => {
      await post(within(effect, "effects/resolution"), {
        id: effect.id,
        seen: effect.updated_at,
        done,
        result: (done && result.trim()) || undefined,
      });
      if (done) setResult("");
      const text = done
        ? "Recorded as done. It will not run again."
        : "Recorded as not done. It runs when next asked for.";
      setOutcome({ tone: "good", text });
    });
  const need = { right: "approver", grade: effect.grade } as const;
  const controls = (
    <>
      <div class="decide">
        <input
          type="text"
          aria-label="Its result, if it happened"
          placeholder="Its result, if it happened (optional)"
          value={result}
          onInput={(event) => setResult(event.currentTarget.value)}
        />
        <Act need={need} off={busy} onPress={() => resolve(false)}>
          It did not happen
        </Act>
        <Act need={need} off={busy} onPress={() => resolve(true)}>
          It happened
        </Act>
      </div>
      <RightsNote need={need} />
    </>
  );
  return (
    <Card
      kind="Effect of unknown outcome"
      title={<Exact text={effect.id} />}
      about={
        <>
          <ProjectName name={effect.project} />
          {effect.job && <a href={href(`/jobs/${effect.job}`)}>job {effect.job}</a>}
        </>
      }
      badge={<GradeBadge grade={effect.grade} />}
      at={effect.updated_at}
      controls={controls}
      error={error}
      outcome={outcome ?? (gone ? { tone: "quiet", text: "This run of it has been settled." } : null)}
    >
      <p>Belay will not run it again by itself. Look at the service, then say whether it happened.</p>
      <dl class="facts">
        {effect.reason && (
          <Fact name="Why unknown">
            <Prose text={effect.reason} />
          </Fact>
        )}
        <Fact name="Name">
          <Exact text={effect.name} />
        </Fact>
        <Fact name="Payload">
          <Json value={effect.payload} />
        </Fact>
      </dl>
    </Card>
  );
}
