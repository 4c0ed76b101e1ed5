import { listWaivers, removeWaiver } from "../../supervisor/approvals/rules.ts";
import { isLimited } from "../../supervisor/approvals/sign-in.ts";
import { HttpError, orNotFound, type Route, route } from "../route.ts";
import * as shapes from "../shapes.ts";

export const RULE_ROUTES: readonly Route[] = [
  route({
    method: "get",
    path: "/api/rules",
    summary: "The rules that approvers have added",
    right: "viewer",
    gives: shapes.rules,
    handle: async ({ rt, projects }) => ({
      rules: await listWaivers(
        rt,
        projects.map(({ name }) => name),
      ),
    }),
  }),
  route({
    method: "delete",
    path: "/api/rules/{id}",
    summary: "Remove a rule that an approver added",
    right: "approver",
    gives: shapes.rule,
    async handle({ rt, projects, person, id }) {
      const names = projects.map(({ name }) => name);
      const isForAll = (await listWaivers(rt, names)).some((each) => each.id === id && each.project === null);
      if (isForAll && isLimited(person))
        throw new HttpError(
          403,
          "forbidden",
          `${person.name} may decide only in some projects, and this rule is for all.`,
        );
      return orNotFound(removeWaiver(rt, names, id));
    },
  }),
];
