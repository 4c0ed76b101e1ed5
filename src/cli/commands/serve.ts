import type { Project } from "../../config/project.ts";
import { type Address, listen } from "../../server/listen.ts";
import { ProjectList } from "../../supervisor/projects.ts";
import type { Runtime } from "../../supervisor/runtime.ts";
import { inProject } from "../context.ts";
import { type CredentialOption, givenCredential } from "../credential.ts";
import type { JsonOption } from "../options.ts";
import { print, printJson, say } from "../view/terminal.ts";
import { work, workEverywhere } from "./worker.ts";

type ServeOptions = JsonOption & CredentialOption & Address & { all?: boolean };

export function serve(options: ServeOptions): Promise<void> {
  return inProject((rt, project) => serveIn(rt, project, options));
}

/** Serves until a signal. `ready` is called once the server listens, and `impatient` lets no running job finish. */
export async function serveIn(
  rt: Runtime,
  project: Project,
  options: ServeOptions,
  { ready, impatient }: { ready?: () => Promise<void>; impatient?: true } = {},
): Promise<void> {
  const all = options.all ? new ProjectList(rt, project) : null;
  const served = {
    only: all ? null : project.name,
    startedIn: project.name,
    projects: async () => all?.get() ?? [{ ...project, isHere: true }],
  };
  const site = { rt, served, trouble: (text: string): void => say(`belay: ${text}`) };
  const server = await listen(site, options, givenCredential(options, rt.env));
  try {
    // Whoever reads the link may send a signal at once, so the worker, which handles those, starts first.
    const working = all ? workEverywhere(server.rt, all, { impatient }) : work(server.rt, project, { impatient });
    const { url, port, link, limitedBecause } = server;
    if (options.json) printJson({ url, port, sign_in_link: link });
    else print(`Sign in with this link, which works once:\n\n  ${link}\n`);
    if (limitedBecause) say(`The link gives no right to approve. ${limitedBecause}`);
    if (!/^(127\.|::1$|localhost$)/.test(options.host) && !url.startsWith("https:"))
      say(
        "belay: Other machines can reach this server, and its traffic is not encrypted. docs/guides/dashboard.md says how to do better.",
      );
    await Promise.all([working, ready?.()]);
  } finally {
    await server.close();
  }
}
