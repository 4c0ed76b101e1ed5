import { expect, it } from "vitest";
import { describeOnPostgres } from "../kit/postgres.ts";
import { agentLog } from "../kit/project.ts";
import { companyProxy, describeSandboxed, sandboxProject, webServer } from "../kit/sandbox.ts";

const GET = "curl -s -m 20";
/** The guard does not see the address in a file. */
const files = (urls) => ({ "get.sh": urls.map((url) => `${GET} -f ${url} || printf no; echo`).join("\n") });
const get = 'node -e \'child_process.spawnSync("sh", ["get.sh"], { stdio: "inherit" })\'';

describeSandboxed("other hosts", () => {
  it("are refused unless the settings list them, the machine mirrors through them, or the running call names them", async () => {
    const [listed, mirror, other] = await Promise.all([2, 3, 4].map((n) => webServer(`host-${n}`, `127.0.0.${n}`)));
    const project = sandboxProject({
      sandbox: { hosts: ["127.0.0.2"] },
      env: { PIP_INDEX_URL: `${mirror.url}/simple` },
      files: files([listed.url, mirror.url, other.url, `--noproxy '*' ${listed.url}`]),
    });
    const { json, stderr } = await project.attempts([[get, `${GET} ${other.url}/named`, `echo ${other.url}; ${get}`]]);
    const unnamed = "host-2\nhost-3\nno\nno";
    expect(project.outputs()).toEqual([unnamed, "host-4", `${other.url}\n${unnamed}`]);
    expect({ reached: other.requests, refused: json.sandbox.refused_hosts }).toEqual({
      reached: ["/named"],
      refused: [other.address],
    });
    expect(stderr).toContain(`To allow that, add to belay.yaml: sandbox: { hosts: [${other.address}] }`);
    expect(agentLog(project).find(({ event }) => event?.type === "result").reply.warning).toContain(
      `refused a connection to ${other.address}`,
    );
  });

  it("are reached through a company's proxy, which the job cannot use itself", async () => {
    const proxy = await companyProxy(await webServer("tunnelled"));
    const urls = [
      "http://registry.npmjs.org/a",
      "-p http://pypi.org/b",
      "http://other.test",
      `-x ${proxy.url} --noproxy '' http://other.test`,
    ];
    const project = sandboxProject({ env: { http_proxy: `http://me:pw@${proxy.address}` }, files: files(urls) });
    await project.job([`${GET} localhost:${proxy.port}; ${get}`]);
    expect(project.outputs()).toEqual(["through the proxy\ntunnelled\nno\nno"]);
    expect(proxy.asked).toEqual(["http://registry.npmjs.org/a Basic bWU6cHc=", "pypi.org:80 Basic bWU6cHc="]);
  });

  it("are all open with `network: open`", async () => {
    const other = await webServer("open", "127.0.0.2");
    const project = sandboxProject({ sandbox: { network: "open" }, files: files([other.url]) });
    expect((await project.job([get])).sandbox).toMatchObject({ files: true, network: false });
    expect(project.outputs()).toEqual(["open"]);
  });
});

describeSandboxed("the job's own loopback", () => {
  it("has the ports of the settings, of URLs in .env as it was, and of the running call, and no others", async () => {
    const [set, inEnv, bare, late] = await Promise.all(["set", "env", "bare", "late"].map((name) => webServer(name)));
    const dotEnv = `DATABASE_URL=postgres://app:pw@localhost:${inEnv.port}/app\nPORT=${bare.port}\nAPP_URL=${bare.url}\n`;
    const project = sandboxProject({
      sandbox: { ports: [set.port] },
      config: { checks: ["sh get.sh > checked"] },
      files: { ".env": dotEnv, ...files([set, inEnv, bare, late].map(({ port }) => `localhost:${port}`)) },
    });
    await project.job([{ run: `echo X_URL=${late.url} >> .env` }, `${GET} ${late.url}`, get]);
    expect([...project.outputs(), project.read("checked").trim()]).toEqual([
      "late",
      "set\nenv\nno\nno",
      "set\nenv\nno\nno",
    ]);
  });

  it("lets two jobs and the person listen on one port", async () => {
    const persons = await webServer("person");
    const serve = (name) =>
      `node -e 'http.createServer((_, r) => r.end("${name}")).listen(${persons.port})' > /dev/null 2>&1 &`;
    const ask = (name) =>
      `${GET} --retry 20 --retry-connrefused --retry-delay 1 ${persons.url} > $TMPDIR/${name}; until [ -s $TMPDIR/one -a -s $TMPDIR/two ]; do sleep 0.1; done`;
    const project = sandboxProject();
    await Promise.all([
      project.job([`${serve("one")} ${ask("one")}`], "--worktree"),
      project.job([serve("two"), ask("two")], "--worktree"),
    ]);
    expect([project.read("../tmp/one"), project.read("../tmp/two"), persons.requests]).toEqual(["one", "two", []]);
  });

  it("never has Belay's dashboard", async () => {
    const project = sandboxProject();
    const serving = project.belay(["serve", "--port", "0"]);
    await expect.poll(() => serving.output.stdout + serving.output.stderr).toMatch(/127\.0\.0\.1:\d+/);
    const [, port] = /127\.0\.0\.1:(\d+)/.exec(serving.output.stdout + serving.output.stderr);
    await project.job([`${GET} -f localhost:${port}/health || echo no`, `${GET} -f 127.0.0.2:${port}/health`]);
    expect(project.outputs()).toEqual(["no", ""]);
  });

  describeOnPostgres("a query", (freshStore) => {
    it("reaches the project's database, and never Belay's store", async () => {
      const { BELAY_DATABASE_URL: url } = await freshStore();
      const query = `. ./.env; psql "$DATABASE_URL" -Atc 'select 1' 2>/dev/null || echo no`;
      const [own, shared] = [{}, { BELAY_DATABASE_URL: url }].map((env) =>
        sandboxProject({ env, files: { ".env": `DATABASE_URL='${url}'` } }),
      );
      for (const project of [own, shared]) await project.job([query]);
      expect([own.outputs(), shared.outputs()]).toEqual([["1"], ["no"]]);
    });
  });
});
