import { z } from "zod";
import { type Person, signOut } from "../../supervisor/approvals/sign-in.ts";
import { type Route, route } from "../route.ts";
import * as shapes from "../shapes.ts";

export const SIGN_IN_ROUTES: readonly Route[] = [
  route({
    method: "get",
    path: "/api/session",
    summary: "Who is calling",
    right: "viewer",
    gives: shapes.me,
    handle: async ({ person, project }) => meOf(person, project.name),
  }),
  route({
    method: "delete",
    path: "/api/session",
    summary: "Sign a browser out",
    right: "viewer",
    gives: z.object({}),
    async handle({ rt, bearer }) {
      await signOut(rt, bearer);
      return {};
    },
  }),
];

export function meOf({ name, right, maxGrade, limitedBecause }: Person, project: string): shapes.Me {
  return { name, right, max_grade: maxGrade, project, limited_because: limitedBecause };
}
