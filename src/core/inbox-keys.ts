// Names for the things that wait for a person. A name stays the same for as long as it is the same question.

export const INBOX_KEYS = {
  request: (project: string, id: string): string => `request ${id} ${project}`,
  handoff: (project: string, id: string, updatedAt: string): string => `handoff ${id} ${updatedAt} ${project}`,
  effect: (project: string, id: string, updatedAt: string): string =>
    JSON.stringify(["effect", id, updatedAt, project]),
  breaker: (project: string, kind: string, context: string): string =>
    JSON.stringify(["breaker", kind, context, project]),
};
