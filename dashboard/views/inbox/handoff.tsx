import { useState } from "preact/hooks";
import { post } from "../../data/api.ts";
import type { HandoffItem, Job } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { Badge, GradeBadge } from "../../parts/badge.tsx";
import { Act, APPROVER, RightsNote } from "../../parts/rights.tsx";
import { Exact, Prose, Words } from "../../parts/text.tsx";
import { RollbackDialog } from "../job/rollback.tsx";
import { Card, JobAbout, JobLink } from "./card.tsx";

type Option = HandoffItem["options"][number];

export function HandoffCard({ job, items, gone }: { job: Job; items: HandoffItem[]; gone: boolean }) {
  const [words, setWords] = useState("");
  const [chosen, setChosen] = useState<{ letter: string | undefined } | null>(null);
  const [previewed, setPreviewed] = useState<Option | null>(null);
  const { run, busy, error } = useAction();
  const message = words.trim() || undefined;

  async function resume(letter?: string, confirm?: string): Promise<void> {
    await post(`jobs/${job.id}/resume`, { option: letter, message, confirm, seen: job.updated_at });
    setChosen({ letter });
  }
  // A rollback changes files, so it is seen before it is done.
  const choose = (option: Option) =>
    option.action === "rollback" ? setPreviewed(option) : run(() => resume(option.letter));

  const controls = (
    <>
      <form class="decide" onSubmit={(event) => event.preventDefault()}>
        <input
          type="text"
          aria-label="Your own words"
          placeholder="Your own words, alone or with an option"
          value={words}
          onInput={(event) => setWords(event.currentTarget.value)}
        />
        <Act need={APPROVER} type="submit" off={busy || !message} onPress={() => run(resume)}>
          Send and continue
        </Act>
      </form>
      <RightsNote need={APPROVER} />
    </>
  );
  function classOf({ letter, recommended }: Option): string {
    if (chosen) return letter === chosen.letter ? "option marked chosen" : "option";
    return recommended ? "option marked" : "option";
  }
  const mine = chosen && (chosen.letter ? `You chose option ${chosen.letter}.` : "Your answer was sent.");
  return (
    <Card
      kind="Handoff"
      title={<JobLink job={job} />}
      about={<JobAbout job={job} />}
      badge={job.signal && <Badge tone="warn">stopped: {job.signal.replace("_", "-")}</Badge>}
      at={job.updated_at}
      controls={controls}
      error={error}
      outcome={mine ? { tone: "good", text: mine } : gone ? { tone: "quiet", text: "The job has moved on." } : null}
    >
      {items.map((item) => (
        <section key={item.options[0]?.letter} class="stack">
          <p>
            <Prose text={item.problem} />
          </p>
          {item.lines.length > 0 && (
            <pre class="well">
              <Exact text={item.lines.join("\n")} tabs />
            </pre>
          )}
          <details class="more">
            <summary>What was tried, and why it needs a person</summary>
            <ul class="bullets">
              {[...item.attempts, item.why_human_needed].map((text) => (
                <li key={text}>
                  <Prose text={text} />
                </li>
              ))}
            </ul>
          </details>
          <div class="options">
            {item.options.map((option) => (
              <Act
                key={option.letter}
                need={APPROVER}
                class={classOf(option)}
                off={busy || gone || chosen !== null}
                onPress={() => choose(option)}
              >
                <OptionText option={option} />
              </Act>
            ))}
          </div>
        </section>
      ))}
      {previewed && (
        <RollbackDialog
          job={job}
          onClose={() => setPreviewed(null)}
          instead={(digest) => resume(previewed.letter, digest)}
        />
      )}
    </Card>
  );
}

function OptionText({ option: { letter, label, rationale, risk, recommended } }: { option: Option }) {
  const [, action = label, told] = /^(.*?), telling the agent: (.*)$/s.exec(label) ?? [];
  return (
    <>
      <span class="letter">{letter}</span>
      <span class="option-text">
        <span class="row">
          <strong>
            <Words text={action} />
          </strong>
          {recommended && <Badge tone="info">Recommended</Badge>}
          {risk !== "R0" && <GradeBadge grade={risk} />}
        </span>
        <span class="muted small">
          <Prose text={rationale} />
        </span>
        {told && (
          <span class="told muted small">
            Tells the agent: <Prose text={told} />
          </span>
        )}
      </span>
    </>
  );
}
