export const rank = (hits) => hits.toSorted((a, b) => a.score - b.score);
