import { locateProject } from "../../config/project.ts";
import type { Env } from "../../core/machine.ts";
import { liveWorkers } from "../fleet/workers.ts";
import { openRuntime } from "../runtime.ts";
import type { Result } from "./result.ts";
import { ok } from "./result.ts";

export async function checkFleet(root: string, env: Env): Promise<Result> {
  const { name } = await locateProject(root);
  const rt = await openRuntime(env);
  const workers = await rt.store.read((tx) => liveWorkers(rt, tx, name)).finally(() => rt.store.close());
  const posts = workers.flatMap(({ post }) => (post ? `${post.host} (${post.lanes.join(", ")})` : []));
  const detail = `workers of ${name}: ${posts.join("; ") || "none"}`;
  if (!name.startsWith("/")) return ok(detail);
  return {
    status: "warn",
    detail,
    fix: "Other hosts share its jobs only at this very path. Name it with `project:` in belay.yaml.",
  };
}
