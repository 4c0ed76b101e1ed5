import { type ComponentChildren, Fragment } from "preact";
import { useRef, useState } from "preact/hooks";
import { INBOX_KEYS } from "../../../src/core/inbox-keys.ts";
import { projects } from "../../data/projects.ts";
import type { Inbox } from "../../data/types.ts";
import { BreakerCard } from "./breaker.tsx";
import { EffectCard } from "./effect.tsx";
import { HandoffCard } from "./handoff.tsx";
import { RequestCard } from "./request.tsx";

export interface Item {
  /** Equal for as long as it is the same question. */
  id: string;
  project: string;
  card(gone: boolean): ComponentChildren;
  /** Its card follows the thing, since a press does the same whatever it shows. */
  isLive?: true;
}

interface Placed extends Item {
  key: number;
  gone: boolean;
}

export function itemsOf({
  requests,
  handoffs,
  effects,
  breakers,
}: Pick<Inbox, "requests" | "handoffs" | "effects" | "breakers">): Item[] {
  return [
    ...requests.map((request) => ({
      id: INBOX_KEYS.request(request.project, request.approval.id),
      project: request.project,
      card: (gone: boolean) => <RequestCard request={request} gone={gone} />,
    })),
    ...handoffs.map(({ job, items }) => ({
      id: INBOX_KEYS.handoff(job.project, job.id, job.updated_at),
      project: job.project,
      card: (gone: boolean) => <HandoffCard job={job} items={items} gone={gone} />,
    })),
    ...effects.map((effect) => ({
      id: INBOX_KEYS.effect(effect.project, effect.id, effect.updated_at),
      project: effect.project,
      card: (gone: boolean) => <EffectCard effect={effect} gone={gone} />,
    })),
    ...breakers.map((breaker) => ({
      id: INBOX_KEYS.breaker(breaker.project, breaker.kind, breaker.context),
      project: breaker.project,
      isLive: true as const,
      card: (gone: boolean) => <BreakerCard breaker={breaker} gone={gone} />,
    })),
  ];
}

/**
 * Keeps each card where it first appeared, and as it first read. A new one goes to the end, and a settled one stays
 * until it is cleared, so that a press can only ever land on the card that was being read. `waiting` has the id of
 * all that still waits, of which `items` may be only a part.
 */
export function usePile(items: Item[], waiting: readonly string[]): { placed: Placed[]; clear(): void } {
  const pile = useRef({ placed: [] as Placed[], keys: 0 }).current;
  const [, render] = useState(0);
  const unplaced = new Map(items.map((item) => [item.id, item]));
  const waits = new Set(waiting);
  // After a sign-in that is limited to one project, the cards of the others are not settled but out of sight.
  const isVisible = ({ id, project }: Item): boolean => waits.has(id) || projects.value.includes(project);
  pile.placed = pile.placed.filter(isVisible);
  for (const each of pile.placed.filter(({ gone }) => !gone)) {
    each.gone = !waits.has(each.id);
    if (each.isLive) each.card = unplaced.get(each.id)?.card ?? each.card;
    unplaced.delete(each.id);
  }
  for (const item of unplaced.values()) pile.placed.push({ ...item, key: pile.keys++, gone: false });
  function clear(): void {
    pile.placed = pile.placed.filter(({ gone }) => !gone);
    render((count) => count + 1);
  }
  return { placed: pile.placed, clear };
}

export function Pile({ placed }: { placed: Placed[] }) {
  return (
    <div class="pile">
      {placed.map(({ key, card, gone }) => (
        <Fragment key={key}>{card(gone)}</Fragment>
      ))}
    </div>
  );
}
