import { expect } from "vitest";
import { addApprover } from "../../src/supervisor/approvals/approvers.ts";
import { openRuntime } from "../../src/supervisor/runtime.ts";

/** Starts the built `belay serve` on a free port. It ends with the test, as all of a project's processes do. */
export async function startServer(project, flags = [], options = {}) {
  const running = project.belay(["serve", "--port", "0", "--json", ...flags], options);
  await expect.poll(() => running.output.stdout || running.child.exitCode !== null).toBeTruthy();
  expect(running.output.stdout, running.output.stderr).toContain("sign_in_link");
  const { port, sign_in_link: link } = JSON.parse(running.output.stdout);
  const url = `http://127.0.0.1:${port}`;

  /** A client that sends this bearer token, or none. */
  function as(token) {
    async function send(method, path, body = undefined) {
      const headers = token ? { authorization: `Bearer ${token}` } : {};
      const response = await fetch(url + path, { method, headers, body: body && JSON.stringify(body) });
      const text = await response.text();
      const json = response.headers.get("content-type")?.match(/json(;|$)/) ? JSON.parse(text) : undefined;
      return { status: response.status, headers: response.headers, text, json };
    }
    return { token, send, get: (path) => send("GET", path), post: (path, body = {}) => send("POST", path, body) };
  }
  const signIn = async (secret = link.split("/").at(-1)) =>
    as((await as(null).post("/api/session", { secret })).json.token);
  return { running: { child: running.child, output: running.output, ended: () => running }, url, link, as, signIn };
}

/** Enrols a first approver, `lead`, and then these others, and gives every credential by name. */
export async function enrol(project, others = {}) {
  const rt = await openRuntime(project.env);
  const add = (name, rights, by) =>
    addApprover(rt, project.dir, { name, right: "approver", maxGrade: "R2", projects: null, ...rights }, by);
  const credentials = { lead: await add("lead", {}, null) };
  for (const [name, rights] of Object.entries(others)) credentials[name] = await add(name, rights, credentials.lead);
  await rt.store.close();
  return credentials;
}
