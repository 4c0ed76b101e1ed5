import type { Lane, Policy } from "../policy.ts";

/** Why a lane cannot take a job, or null. */
export function unfitness(lane: Lane, { role, needs }: Pick<Policy, "role" | "needs">): string | null {
  if (lane.roles && !lane.roles.includes(role.name))
    return `Lane ${lane.name} does not take the ${role.name} role. Give --role one of: ${lane.roles.join(", ")}; or use another lane.`;
  const missing = needs.filter((each) => !lane.capabilities.includes(each));
  if (missing.length === 0) return null;
  return `The job needs ${missing.join(" and ")}, which lane ${lane.name} lacks. Use another lane, or add to its \`capabilities\`.`;
}
