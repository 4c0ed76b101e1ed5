import { useState } from "preact/hooks";
import { plural } from "../../../src/core/text.ts";
import { post } from "../../data/api.ts";
import { latestDraft, useDraft } from "../../data/drafts.ts";
import { within } from "../../data/projects.ts";
import type { Job } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { amountsOf, MoreBudget, spentMeters, type Typed } from "../../parts/more-budget.tsx";
import { Act, APPROVER } from "../../parts/rights.tsx";
import { Problem } from "../../parts/states.tsx";
import { Exact, Words } from "../../parts/text.tsx";
import { isSameLine, type LineComment, messageOf, placeOf, unsentComments, useComments } from "../diff/comments.ts";

/** Sends a person's words, and their comments on the diff, as one message. To a job that is done, that is a follow-up. */
export function MessageBox({ job }: { job: Job }) {
  const [words, setWords] = useDraft(`words ${job.id}`, "");
  const [all, setComments] = useComments(job);
  const [more, setMore] = useState<Typed>({});
  // How many messages the job had at the first try. If the answer is lost, the second try is known for a repeat.
  const [seen, setSeen] = useState<number | null>(null);
  const [note, setNote] = useState("");
  const { run, busy, error } = useAction();
  const comments = all.filter(({ text }) => text.trim());
  const isFollowUp = job.state === "done";
  const text = messageOf(comments, words);
  const waiting = job.messages.filter(({ delivered_at }) => delivered_at === null).length;

  async function send(): Promise<void> {
    const count = seen ?? job.messages.length;
    setSeen(count);
    await post(within(job, `jobs/${job.id}/tell`), { text, seen_messages: count, ...(isFollowUp && amountsOf(more)) });
    setSeen(null);
    // What was typed meanwhile has not been sent.
    const wordsNow = latestDraft(`words ${job.id}`, "");
    setWords(wordsNow.startsWith(words) ? wordsNow.slice(words.length).trimStart() : wordsNow);
    const wasSent = (now: LineComment): boolean => all.some((each) => isSameLine(each, now) && each.text === now.text);
    setComments(unsentComments(job).filter((each) => !wasSent(each)));
    setMore({});
    setNote(isFollowUp ? "The follow-up is queued." : "It was sent.");
  }
  const what = comments.length > 0 ? `Send ${plural(comments.length, "comment")}` : "Send";
  return (
    <section class="card stack message" aria-label={isFollowUp ? "Follow-up" : "Message"}>
      {comments.length > 0 && (
        <ul class="bullets small">
          {comments.map((each) => (
            <li key={`${each.path} ${each.key} ${each.quoted}`}>
              <span class="mono">
                <Exact text={placeOf({ ...each, isRemoved: false })} />
              </span>{" "}
              <Words text={each.text} />{" "}
              <button type="button" class="link" onClick={() => setComments(all.filter((other) => other !== each))}>
                Remove
              </button>
            </li>
          ))}
        </ul>
      )}
      {isFollowUp && text && <MoreBudget meters={spentMeters(job)} typed={more} onChange={setMore} />}
      <div class="decide">
        <textarea
          rows={1}
          aria-label="Message to the agent"
          placeholder={isFollowUp ? "Ask for more, as a follow-up" : "Tell the agent something"}
          value={words}
          onInput={(event) => setWords(event.currentTarget.value)}
        />
        <Act need={APPROVER} off={busy || !text} onPress={() => run(send)}>
          {what}
        </Act>
      </div>
      <Problem text={error} />
      <p class="muted small" role="status">
        {!text && note} {waiting > 0 && `The agent has yet to read ${plural(waiting, "message")}.`}
      </p>
    </section>
  );
}
