import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { href } from "../../data/route.ts";
import type { Job } from "../../data/types.ts";
import type { Tone } from "../../parts/badge.tsx";
import { Icon } from "../../parts/icon.tsx";
import { Problem } from "../../parts/states.tsx";
import { Words } from "../../parts/text.tsx";
import { Ago } from "../../parts/time.tsx";

export interface DecisionResult {
  tone: Tone;
  text: string;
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

/** One thing that needs a person. Its outcome takes the room of its controls, so the cards below stay where they are. */
export function Card({ kind, title, about, badge, at, children, controls, error, outcome }: Props) {
  const id = useId();
  const [asking, answer] = [useRef<HTMLDivElement>(null), useRef<HTMLParagraphElement>(null)];
  // Read before the controls turn inert, which takes the focus from them.
  const hadFocus = asking.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (outcome && hadFocus) answer.current?.focus({ preventScroll: true });
  }, [outcome !== null]);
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
        <p ref={answer} class={`outcome toned ${outcome?.tone ?? ""}`} role="status" tabIndex={-1}>
          {outcome && <Icon name={outcome.tone === "bad" ? "close" : "check"} />}
          {outcome && <Words text={outcome.text} />}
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
      <span class="mono">{job.id}</span>
      <span>
        {job.role} on {job.lane}
      </span>
    </>
  );
}
