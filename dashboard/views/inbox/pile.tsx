import { type ComponentChildren, Fragment } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Inbox } from "../../data/types.ts";
import { BreakerCard } from "./breaker.tsx";
import { EffectCard } from "./effect.tsx";
import { HandoffCard } from "./handoff.tsx";
import { RequestCard } from "./request.tsx";

export interface Item {
  /** Equal for as long as it is the same question. */
  id: string;
  card(gone: boolean): ComponentChildren;
}

interface Submitted extends Item {
  key: number;
  gone: boolean;
}

export function itemsOf({ requests, handoffs, effects, breakers }: Omit<Inbox, "more" | "config_problem">): Item[] {
  return [
    ...requests.map((request) => ({
      id: `request ${request.approval.id}`,
      card: (gone: boolean) => <RequestCard request={request} gone={gone} />,
    })),
    ...handoffs.map(({ job, items }) => ({
      id: `handoff ${job.id} ${job.updated_at}`,
      card: (gone: boolean) => <HandoffCard job={job} items={items} gone={gone} />,
    })),
    ...effects.map((effect) => ({
      id: `effect ${effect.id}`,
      card: (gone: boolean) => <EffectCard effect={effect} gone={gone} />,
    })),
    ...breakers.map((breaker) => ({
      id: `breaker ${breaker.context}`,
      card: (gone: boolean) => <BreakerCard breaker={breaker} gone={gone} />,
    })),
  ];
}

/**
 * Keeps each card where it first appeared, and as it first read. A new one goes to the end, and a settled one stays
 * until it is cleared, so that a press can only ever land on the card that was being read.
 */
export function usePile(items: Item[]): { submitted: Submitted[]; clear(): void } {
  const pile = useRef({ submitted: [] as Submitted[], keys: 0 }).current;
  const [, render] = useState(0);
  const unplaced = new Map(items.map((item) => [item.id, item]));
  for (const each of pile.submitted) each.gone ||= !unplaced.delete(each.id);
  for (const item of unplaced.values()) pile.submitted.push({ ...item, key: pile.keys++, gone: false });
  function clear(): void {
    pile.submitted = pile.submitted.filter(({ gone }) => !gone);
    render((count) => count + 1);
  }
  return { submitted: pile.submitted, clear };
}

export function Pile({ submitted }: { submitted: Submitted[] }) {
  return (
    <div class="pile">
      {submitted.map(({ key, card, gone }) => (
        <Fragment key={key}>{card(gone)}</Fragment>
      ))}
    </div>
  );
}
