import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { serverUrl } from "../../src/store/servers.ts";
import { openRuntime } from "../../src/supervisor/runtime.ts";
import { makeProject } from "../kit/project.ts";
import { startServer } from "../kit/serve.ts";

async function stop({ running }) {
  running.child.kill("SIGTERM");
  expect((await running.ended()).code).toBe(0);
}

it("hands the links of notifications back to an earlier server, but not to one that is gone", async () => {
  const project = makeProject();
  const first = await startServer(project);
  const rt = await openRuntime(project.env);
  const linked = () => rt.store.read((tx) => serverUrl(tx, project.dir));
  await stop(await startServer(project));
  expect(await linked()).toBe(first.url);
  await stop(first);
  const last = await startServer(project);
  await stop(last);
  expect(await linked()).toBe(last.url);
  await rt.store.close();
});

it("tells of an export that dies, and ends its verification and exports when it stops", async () => {
  const stall =
    'if (process.argv.includes("audit")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 120_000);';
  const project = makeProject({ files: { "stall.cjs": stall } });
  const server = await startServer(project, [], { env: { NODE_OPTIONS: `--require ${project.path("stall.cjs")}` } });
  const api = await server.signIn();
  const outcomeOf = (path) =>
    api.get(path).then(
      () => "whole",
      () => "broken",
    );
  const children = () =>
    execFileSync("ps", ["-A", "-o", "ppid=,pid=,args="], { encoding: "utf8" })
      .split("\n")
      .map((line) => line.trim().split(/\s+/))
      .filter(([parent, , ...args]) => Number(parent) === server.running.child.pid && args.includes("audit"))
      .map(([, pid]) => Number(pid));

  const killed = outcomeOf("/api/audit/export");
  await expect.poll(children).toHaveLength(1);
  process.kill(children()[0], "SIGKILL");
  expect(await killed).toBe("broken");
  await expect.poll(() => server.running.output.stderr).toContain("An export was cut short");

  const outcomes = Promise.all(["/api/audit/export", "/api/audit/verification"].map(outcomeOf));
  await expect.poll(children).toHaveLength(2);
  await stop(server);
  expect(await outcomes).toEqual(["broken", "broken"]);
  expect(server.running.output.stderr).not.toMatch(/^\s+at /m);
});
