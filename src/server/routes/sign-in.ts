import { z } from "zod";
import { signOut } from "../../supervisor/approvals/sign-in.ts";
import { type Call, type Route, route } from "../route.ts";
import { usualProject } from "../scope.ts";
import * as shapes from "../shapes.ts";

export const SIGN_IN_ROUTES: readonly Route[] = [
  route({
    method: "get",
    path: "/api/session",
    summary: "Who is calling",
    right: "viewer",
    gives: shapes.me,
    handle: async (call) => meOf(call),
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

export function meOf(call: Pick<Call, "person" | "projects" | "served">): shapes.Me {
  const { name, right, maxGrade, limitedBecause } = call.person;
  const project = usualProject(call)?.name ?? "";
  return {
    name,
    right,
    max_grade: maxGrade,
    project,
    serves_all: call.served.only === null,
    limited_because: limitedBecause,
  };
}
