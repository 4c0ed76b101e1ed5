import { useEffect, useState } from "preact/hooks";
import { plural } from "../../../src/core/text.ts";
import { get, post } from "../../data/api.ts";
import { useDraft } from "../../data/drafts.ts";
import { within } from "../../data/projects.ts";
import type { Approval, Request } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { useReader } from "../../data/use-read.ts";
import { GradeBadge } from "../../parts/badge.tsx";
import { ProjectName } from "../../parts/project.tsx";
import { Act, RightsNote } from "../../parts/rights.tsx";
import { Steps } from "../../parts/steps.tsx";
import { Exact, Fact, hasUnseen, Json, Path, Prose } from "../../parts/text.tsx";
import { type Always, AlwaysDialog } from "./always.tsx";
import { Card, type DecisionResult, JobAbout, JobLink } from "./card.tsx";

const EXPIRY_POLL_MS = 5000;

/** `gone` is that it has left the list of those that wait. */
export function RequestCard({ request, gone = false }: { request: Request; gone?: boolean }) {
  const { project, approval, job, steps } = request;
  const [decided, setDecided] = useState<Approval | null>(null);
  const [comment, setComment] = useDraft(`comment ${approval.id}`, "");
  const [isAdding, setAdding] = useState(false);
  const { run, busy, error } = useAction();
  const path = `approvals/${approval.id}`;
  // An approval may yet expire or be revoked, so the card follows it until it has been used.
  const isOpen = decided ? decided.state === "granted" : gone;
  const latest = useReader(
    `${path} ${isOpen}`,
    async (signal) => (isOpen ? (await get<Request>(within(request, path), signal)).approval : null),
    isOpen,
  );
  useEffect(() => {
    if (latest.data) setDecided(latest.data);
  }, [latest.data]);
  // No event tells of an expiry.
  const [added, setAdded] = useState<Always | null>(null);
  useEffect(() => {
    const timer = isOpen ? setInterval(latest.again, EXPIRY_POLL_MS) : undefined;
    return () => clearInterval(timer);
  }, [isOpen]);

  async function send(approve: boolean, always?: Always): Promise<void> {
    const answer = await post<Request>(within(request, `${path}/decision`), {
      approve,
      always,
      comment: comment.trim() || undefined,
    });
    setDecided(answer.approval);
    setAdded(always ?? null);
    setComment("");
  }
  const decide = (approve: boolean) => run(() => send(approve));
  const need = { right: "approver", grade: approval.grade } as const;
  const controls = (
    <>
      {/* Not a form: Enter in the comment must not decide. */}
      <div class="decide">
        <input
          type="text"
          aria-label="Comment"
          placeholder="Comment (optional)"
          maxLength={2000}
          value={comment}
          onInput={(event) => setComment(event.currentTarget.value)}
        />
        <Act need={need} off={busy} onPress={() => decide(false)}>
          Deny
        </Act>
        <Act need={need} off={busy} onPress={() => setAdding(true)}>
          Always allow
        </Act>
        <Act need={need} off={busy} class="primary" onPress={() => decide(true)}>
          Approve
        </Act>
      </div>
      <RightsNote need={need} />
    </>
  );
  return (
    <Card
      kind="Approval"
      title={job ? <JobLink job={job} /> : <Exact text={`Effect ${approval.effect}`} />}
      about={job ? <JobAbout job={job} /> : <ProjectName name={project} />}
      badge={<GradeBadge grade={approval.grade} />}
      at={approval.requested_at}
      controls={controls}
      error={error}
      outcome={
        outcomeOf(decided ?? approval, added) ?? (gone ? { tone: "quiet", text: "It has left this list." } : null)
      }
    >
      <Action approval={approval} />
      {isAdding && (
        <AlwaysDialog approval={approval} approve={(always) => send(true, always)} onClose={() => setAdding(false)} />
      )}
      {steps.length > 0 && (
        <details class="more" open>
          <summary>The steps before it</summary>
          <Steps entries={steps} />
        </details>
      )}
    </Card>
  );
}

/** All of it, uncut and in no box that scrolls: whatever is out of sight would be approved too. */
function Action({ approval: { action, reason } }: { approval: Approval }) {
  const { tool, command, paths, cwd, input } = action;
  const lines = command?.split("\n").length ?? 1;
  const quoted = `\`${command}\` `;
  const hidden = [command ?? tool, ...paths, cwd ?? "", JSON.stringify(input) ?? ""].some(hasUnseen);
  return (
    <>
      <pre class="action">
        <Exact text={command ?? tool} />
      </pre>
      {hidden && <p class="note warn">This action holds characters that cannot be seen. Each is marked by its code.</p>}
      <dl class="facts">
        {lines > 1 && <Fact name="Length">{plural(lines, "line")}</Fact>}
        <Fact name="Why it asks">
          <Prose text={reason.startsWith(quoted) ? `It ${reason.slice(quoted.length)}` : reason} />
        </Fact>
        {cwd && (
          <Fact name="Folder">
            <Path path={cwd} />
          </Fact>
        )}
        {paths.length > 0 && (
          <Fact name="Paths">
            {paths.map((path) => (
              <Path key={path} path={path} />
            ))}
          </Fact>
        )}
        {input !== undefined && (
          <Fact name="Input">
            <Json value={input} />
          </Fact>
        )}
      </dl>
    </>
  );
}

function outcomeOf({ state, decided_by, comment }: Approval, added: Always | null): DecisionResult | null {
  const by = `by ${decided_by}.`;
  if (state === "pending") return null;
  if (state === "withdrawn") return { tone: "quiet", text: "Withdrawn: the job ended without it." };
  if (state === "expired") return { tone: "warn", text: `Expired unused. It was approved ${by}`, comment };
  if (state === "revoked")
    return { tone: "warn", text: `No longer valid: ${decided_by} approved it, and has been revoked.`, comment };
  const rule = added ? ` A rule now allows ${added.pattern}${added.every_project ? " in every project" : ""}.` : "";
  return state === "denied"
    ? { tone: "bad", text: `Denied ${by}`, comment }
    : { tone: "good", text: `Approved ${by}${rule}`, comment };
}
