import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { href } from "../../data/route.ts";
import type { Job } from "../../data/types.ts";
import type { Tone } from "../../parts/badge.tsx";
import { Icon, type IconName } from "../../parts/icon.tsx";
import { ProjectName } from "../../parts/project.tsx";
import { Problem } from "../../parts/states.tsx";
import { Prose, Words } from "../../parts/text.tsx";
import { Ago } from "../../parts/time.tsx";

export interface DecisionResult {
  tone: Tone;
  text: string;
  /** What the person who decided said. */
  comment?: string | null;
}

interface Props {
  kind: string;
  title: ComponentChildren;
  about?: ComponentChildren;
  badge?: ComponentChildren;
  at?: string;
  children: ComponentChildren;
  controls: ComponentChildren;
  error: string | null;
  /** Once it needs nobody any more. */
  outcome: DecisionResult | null;
}

const ICONS: Partial<Record<Tone, IconName>> = { bad: "close", warn: "alert" };

/** One thing that needs a person. Its outcome takes the room of its controls, so the cards below stay where they are. */
export function Card({ kind, title, about, badge, at, children, controls, error, outcome }: Props) {
  const id = useId();
  const [asking, answer] = [useRef<HTMLDivElement>(null), useRef<HTMLParagraphElement>(null)];
  // Read before the controls turn inert, which takes the focus from them.
  const hadFocus = asking.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (outcome && hadFocus) answer.current?.focus({ preventScroll: true });
  }, [outcome !== null]);
  // Somebody else's decision must not pass for the one that this person has just tried to make.
  const shown =
    outcome && error
      ? { ...outcome, tone: "warn" as const, text: `${outcome.text} Your own answer did not go through: ${error}` }
      : outcome;
  return (
    <article class={outcome ? "card need settled" : "card need"} aria-labelledby={`${id}-kind ${id}`}>
      <header>
        <p id={`${id}-kind`} class="kind">
          {kind}
        </p>
        {badge}
        <h2 id={id}>{title}</h2>
        <p class="about muted small">
          {about}
          {at && <Ago at={at} />}
        </p>
      </header>
      {children}
      <footer>
        <div ref={asking} class="stack" inert={outcome !== null}>
          {controls}
          <Problem text={error} />
        </div>
        <p ref={answer} class={`outcome toned ${shown?.tone ?? ""}`} role="status" tabIndex={-1}>
          {shown && <Icon name={ICONS[shown.tone] ?? "check"} />}
          {shown && (
            <span>
              <Prose text={shown.text} />
              {shown.comment && (
                <span class="said">
                  <Words text={shown.comment} />
                </span>
              )}
            </span>
          )}
        </p>
      </footer>
    </article>
  );
}

export function JobLink({ job }: { job: Job }) {
  return (
    <a href={href(`/jobs/${job.id}`)}>
      <Words text={job.title} />
    </a>
  );
}

export function JobAbout({ job }: { job: Job }) {
  return (
    <>
      <ProjectName name={job.project} />
      <span class="mono">{job.id}</span>
      <span>
        {job.role} on {job.lane}
      </span>
    </>
  );
}
