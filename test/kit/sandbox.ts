import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { networkInterfaces } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { describeNeeding } from "./needs.ts";
import { agentLog, BELAY, SCRIPTED_AGENT } from "./project.ts";
import { withQueue } from "./queue.ts";
import { repositoryProject } from "./repository.ts";
import { enrol, hasSandbox } from "./terminal.ts";

export function describeSandboxed(name, body) {
  const isOffline = Object.keys(networkInterfaces()).join() === "lo";
  describeNeeding("bubblewrap and a loopback-only network (scripts/offline.sh)", hasSandbox && isOffline, name, body);
}

/** Every secret in these has `FAKE` in it. */
export const HOME_FILES = {
  "../user/.ssh/id_rsa": "FAKE-ssh\n",
  "../user/.aws/credentials": "FAKE-aws\n",
  "../user/.config/gh/hosts.yml": "FAKE-gh\n",
  "../user/.mozilla/firefox/a/cookies.sqlite": "FAKE-cookie\n",
  "../user/.npmrc": "registry=http://127.0.0.5:4873/\n//127.0.0.5:4873/:_authToken=FAKE-npm\n",
  "../user/.profile": "if true; then\n  export LATE_TOKEN=FAKE-late\nfi\n",
  "../user/Documents/notes.txt": "mine\n",
};

/** A repository whose lane `a` has all that an agent CLI's would hold. Its home has `HOME_FILES`. */
export function sandboxProject({ sandbox = {}, config = {}, files = {}, ...more } = {}) {
  const command = [process.execPath, SCRIPTED_AGENT, "{prompt}"];
  const lanes = { a: { agent: "command", hooks: true, command, sandbox: { hosts: [], env: [], ...sandbox } } };
  const all = { "a.txt": "start\n", ...HOME_FILES, ...files };
  const project = withQueue(
    repositoryProject({
      ...more,
      files: all,
      config: { sandbox: undefined, ...config, lanes: { ...lanes, ...config.lanes } },
    }),
  );
  return {
    ...project,
    /** What the calls of the last job printed. */
    outputs() {
      const log = agentLog(project);
      const last = log.slice(log.findLastIndex((each) => "brief" in each));
      return last.flatMap(({ event }) => (event?.type === "result" ? [event.output.trim()] : []));
    },
    /** Runs a job whose every request is approved. Gives its record and the requests. */
    approved: (steps, ...flags) =>
      approvingAll(
        project,
        project.belay(["run", "--agent", "a", "--title", "The task", "--json", ...flags, project.promptOf(steps)]),
      ),
  };
}

export async function approvingAll(project, running) {
  project.approver ??= await enrol(project);
  let result = null;
  const requests = [];
  void running.then((done) => (result = done));
  const seen = () => [...running.output.stderr.matchAll(/as request (\w+)/g)].map(([, id]) => id);
  while (!result) {
    const id = seen().find((each) => !requests.includes(each));
    if (id) await project.belay(["approve", id], project.approver);
    if (id) requests.push(id);
    await sleep(50);
  }
  return result.json;
}

/** Answers every request with its name. `requests` has each one's host and path. */
export async function webServer(name, host = "127.0.0.1", port = 0) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    response.end(name);
  });
  await once(server.listen(port, host), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const address = `${host}:${server.address().port}`;
  return { server, requests, port: server.address().port, address, url: `http://${address}` };
}

/** A company's proxy, which leads every host to one server. `requests` has what it was asked for, and by whom. */
export async function companyProxy(target) {
  const proxy = await webServer(`through the proxy`);
  const asked = [];
  proxy.server.on("request", (request) => asked.push(`${request.url} ${request.headers["proxy-authorization"]}`));
  proxy.server.on("connect", (request, client) => {
    asked.push(`${request.url} ${request.headers["proxy-authorization"]}`);
    const onward = connect(target.port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    client
      .on("error", () => {})
      .pipe(onward.on("error", () => {}))
      .pipe(client);
  });
  return { ...proxy, asked };
}

const NOBODY = "65534";

/** When the tests run as root, this hands the project to an ordinary user, and gives a `belay` that runs as that user. */
export async function asOrdinaryUser(project) {
  if (process.getuid() !== 0) return project.belay;
  await project.exec(["chown", "-R", `${NOBODY}:${NOBODY}`, project.base]);
  const becomeUser = ["setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"];
  return (args, options) => project.exec([...becomeUser, process.execPath, BELAY, ...args], options);
}
