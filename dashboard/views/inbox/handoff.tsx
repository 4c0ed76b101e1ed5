import { useState } from "preact/hooks";
import { post } from "../../data/api.ts";
import { useDraft } from "../../data/drafts.ts";
import { within } from "../../data/projects.ts";
import type { HandoffItem, Job } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { Badge, GradeBadge } from "../../parts/badge.tsx";
import { amountsOf, MoreBudget, spentMeters, type Typed } from "../../parts/more-budget.tsx";
import { Act, APPROVER, RightsNote } from "../../parts/rights.tsx";
import { Exact, Prose, Words } from "../../parts/text.tsx";
import { type Confirmed, RollbackDialog } from "../job/rollback.tsx";
import { Card, JobAbout, JobLink } from "./card.tsx";

type Option = HandoffItem["options"][number];

export function HandoffCard({ job, items, gone }: { job: Job; items: HandoffItem[]; gone: boolean }) {
  // An answer belongs to its questions, and must not turn up under the job's next ones.
  const questions = `${job.id} ${items.map(({ problem }) => problem.slice(0, 200)).join(" ")}`;
  const [words, setWords] = useDraft(`answer ${questions}`, "");
  const [, keepWords] = useDraft(`words ${job.id}`, "");
  const [more, setMore] = useDraft<Typed | null>(`more ${job.id}`, null);
  // With several questions, a press only picks. These are the letters, by question.
  const [kept, setPicked] = useDraft<readonly (string | null)[] | null>(`picked ${job.id} ${job.updated_at}`, null);
  const picked = kept ?? items.map(() => null);
  const [sent, setSent] = useState<readonly string[] | null>(null);
  const [previewed, setPreviewed] = useState<Option | null>(null);
  const { run, busy, error } = useAction();
  const message = words.trim() || undefined;
  const amounts = amountsOf(more ?? {});
  const spent = spentMeters(job);
  const letters = picked.filter((letter) => letter !== null);

  async function resume(chosen: readonly string[], rollback?: Confirmed): Promise<void> {
    const option = chosen.join(",") || undefined;
    await post(within(job, `jobs/${job.id}/resume`), {
      option,
      message,
      seen: job.updated_at,
      ...rollback,
      ...amounts,
    });
    setSent(chosen);
    // After an option that ends the job, the words are still there for a later resume.
    const ends = items.some(({ options }) =>
      options.some((each) => chosen.includes(each.letter) && ENDING.includes(each.action)),
    );
    if (ends && message) keepWords(words);
    setWords("");
    setPicked(null);
    setMore(null);
  }
  function press(option: Option, question: number): void {
    // A rollback changes files, so it is seen before it is done.
    if (option.action === "rollback") setPreviewed(option);
    else if (items.length === 1 || option.action !== "continue") void run(() => resume([option.letter]));
    else setPicked(picked.with(question, picked[question] === option.letter ? null : option.letter));
  }

  // An option brings the budget that it needs.
  const lacksBudget = letters.length === 0 && spent.some((meter) => amounts[meter] === undefined);
  const isAnswered =
    letters.length === items.length || message !== undefined || (spent.length > 0 && letters.length === 0);
  const controls = (
    <>
      <form class="stack" onSubmit={(event) => event.preventDefault()}>
        {items.length > 1 && (
          <p class="muted small">
            Pick an option for each of the {items.length} questions, or answer in your own words.
          </p>
        )}
        {spent.length > 0 && <p class="muted small">Its budget is spent. To go on in your own words, give it more.</p>}
        <MoreBudget meters={spent} typed={more ?? {}} onChange={setMore} />
        <div class="decide">
          <input
            type="text"
            aria-label="Your own words"
            placeholder="Your own words, alone or with an option"
            value={words}
            onInput={(event) => setWords(event.currentTarget.value)}
          />
          <Act
            need={APPROVER}
            type="submit"
            off={busy || !isAnswered || lacksBudget}
            onPress={() => run(() => resume(letters))}
          >
            Send and continue
          </Act>
        </div>
      </form>
      <RightsNote need={APPROVER} />
    </>
  );
  function classOf({ letter, recommended }: Option, question: number): string {
    if (sent) return sent.includes(letter) ? "option marked chosen" : "option";
    if (gone) return "option";
    return (items.length > 1 ? picked[question] === letter : recommended) ? "option marked" : "option";
  }
  const mine = sent && (sent.length > 0 ? `You chose option ${sent.join(" and ")}.` : "Your answer was sent.");
  return (
    <Card
      kind="Handoff"
      title={<JobLink job={job} />}
      about={<JobAbout job={job} />}
      badge={job.signal && <Badge tone="warn">stopped: {job.signal.replace("_", "-")}</Badge>}
      at={job.updated_at}
      controls={controls}
      error={error}
      outcome={
        mine
          ? { tone: "good", text: mine }
          : gone
            ? { tone: "quiet", text: "The job has moved on, without an answer from this card." }
            : null
      }
    >
      {items.map((item, question) => (
        <section key={item.options[0]?.letter} class="stack">
          <Question item={item} />
          <div class="options">
            {item.options.map((option) => (
              <Act
                key={option.letter}
                need={{ right: "approver", grade: option.risk }}
                class={classOf(option, question)}
                aria-pressed={
                  items.length > 1 && option.action === "continue" ? picked[question] === option.letter : undefined
                }
                off={busy || gone || sent !== null}
                onPress={() => press(option, question)}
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
          instead={(confirmed) => resume([previewed.letter], confirmed)}
        />
      )}
    </Card>
  );
}

const ENDING: readonly Option["action"][] = ["cancel", "rollback", "accept"];

function Question({ item }: { item: HandoffItem }) {
  return (
    <>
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
    </>
  );
}

function OptionText({ option: { letter, label, proposal, rationale, risk, recommended } }: { option: Option }) {
  const [, action = label, told] = /^(.*?), telling the agent: (.*)$/s.exec(label) ?? [];
  const detail = proposal === null ? told && `Tells the agent: ${told}` : action !== "Continue" && `${action}.`;
  return (
    <>
      <span class="letter">{letter}</span>
      <span class="option-text">
        <span class="row">
          <strong>
            <Words text={proposal ?? action} />
          </strong>
          {recommended && <Badge tone="info">Recommended</Badge>}
          {risk !== "R0" && <GradeBadge grade={risk} />}
        </span>
        <span class="muted small">
          <Prose text={rationale} />
        </span>
        {detail && (
          <span class="told muted small">
            <Prose text={detail} />
          </span>
        )}
      </span>
    </>
  );
}
