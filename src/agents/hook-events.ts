/** A `gate` comes before something acts, so it must refuse when Belay does not answer. A `report` never stops the agent. */
export type HookMode = "gate" | "report";

/**
 * Every hook event of one agent, and how Belay listens to it: in a run that it `launched`, and through the hooks that
 * are `installed` in a person's settings. An event that Belay has no use for has an empty entry.
 */
export type HookEventTable = Readonly<Record<string, { launched?: HookMode; installed?: HookMode }>>;

export function eventsIn(table: HookEventTable, where: "launched" | "installed"): [event: string, mode: HookMode][] {
  return Object.entries(table).flatMap(([event, modes]): [string, HookMode][] => {
    const mode = modes[where];
    return mode ? [[event, mode]] : [];
  });
}
