import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { openBelay } from "../../src/sdk/index.ts";
import { makeProject, ROOT } from "./project.ts";
import { withQueue } from "./queue.ts";
import { enrol, pendingRequests } from "./terminal.ts";

/** A project with an approver. `open()` gives the library in this process, and `node()` runs code on the built one. */
export async function libraryProject(options = {}) {
  const project = withQueue(makeProject(options));
  const approver = await enrol(project);
  // Above the project, so that no snapshot sees them.
  mkdirSync(join(project.base, "node_modules"));
  symlinkSync(ROOT, join(project.base, "node_modules/belay-agents"));
  for (const name of ["@langchain", "@ai-sdk", "ai", "zod"])
    symlinkSync(join(ROOT, "node_modules", name), join(project.base, "node_modules", name));
  return {
    ...project,
    approver,
    async open() {
      const belay = await openBelay({ cwd: project.dir, env: project.env });
      onTestFinished(() => belay.close());
      return belay;
    },
    node: (code, more = {}) => project.exec([process.execPath, "--input-type=module", "-e", code], more),
    async decide(verb = "approve") {
      const [request] = await pendingRequests(project);
      expect((await project.belay([verb, request.id], approver)).code).toBe(0);
      return request;
    },
    effects: async () => (await project.belay(["effects", "list", "--json"])).json.effects,
    trail: async () =>
      (await project.belay(["audit", "export"])).stdout
        .trim()
        .split("\n")
        .flatMap((line) => JSON.parse(line).event ?? []),
  };
}

/** A local service. `answer` gets each request and its body, and gives a status and headers; by default, 200. */
export async function service(answer = () => {}) {
  const bodies = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (request.method === "POST") bodies.push(body);
    const [status = 200, headers = {}] = (await answer(request, body)) ?? [];
    response.writeHead(status, headers).end(JSON.stringify(bodies));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { bodies, url: `http://127.0.0.1:${server.address().port}` };
}
