import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import pg from "pg";
import { expect, it } from "vitest";
import { describeNeeding } from "../kit/needs.ts";
import { describeOnPostgres } from "../kit/postgres.ts";
import { BELAY, isAlive, makeProject } from "../kit/project.ts";
import { sh } from "../kit/queue.ts";

/** The name changes only inside a namespace of the command's own. */
const named = (name) => ["bwrap", "--dev-bind", "/", "/", "--unshare-uts", "--hostname", name];
const canRename = spawnSync("bwrap", [...named("example").slice(1), "true"]).status === 0;

function renamableProject(env = {}) {
  const project = makeProject({ config: { project: "shop", sandbox: "off" }, env });
  const belayOn = (name, args, mounts = []) =>
    project.exec([...named(name), ...mounts, process.execPath, BELAY, ...args]);
  return { ...project, belayOn };
}

/** Starts a job under one name and kills its supervisor. Gives the id of the program, which runs on. */
async function orphanOn(project, name) {
  const running = project.belayOn(name, ["run", ...sh('echo $PPID $$ > "$HOME/pids"; exec sleep 600')]);
  await expect.poll(() => project.read("../user/pids")).toContain("\n");
  const [supervisor, program] = project.read("../user/pids").split(" ").map(Number);
  process.kill(supervisor, "SIGKILL");
  await running;
  expect(isAlive(program)).toBe(true);
  return program;
}

/** In place of half a minute of waiting. */
function expireLeases(project) {
  const database = new DatabaseSync(join(project.env.BELAY_HOME, "belay.db"));
  database.exec("update attempts set lease_expires_at = lease_expires_at - 60000");
  database.close();
}

describeNeeding("bubblewrap", canRename, "a machine whose name has changed", () => {
  it("knows at once that its supervisor has died, and stops the program", async () => {
    const project = renamableProject();
    const program = await orphanOn(project, "at-home");
    const { json } = await project.belayOn("at-work", ["reconcile", "--json"]);
    expect(json.repaired).toMatchObject([{ stopped_processes: 1 }]);
    expect(isAlive(program)).toBe(false);
  });

  it.each(["is kept", "was never kept, as in the first release"])("cancels when the old name %s", async (kept) => {
    const project = renamableProject();
    const program = await orphanOn(project, "at-home");
    if (kept !== "is kept") {
      rmSync(join(project.env.BELAY_HOME, "machines"), { recursive: true });
      expireLeases(project);
    }
    const { stdout } = await project.belayOn("at-work", ["cancel", "last"]);
    expect({ stdout, alive: isAlive(program) }).toEqual({
      stdout: expect.stringMatching(/^Job \w+ is cancelled\.\n$/),
      alive: false,
    });
  });

  it("is not confused with a container that shares its home, whose cancel says what it could not stop", async () => {
    const project = renamableProject();
    const program = await orphanOn(project, "at-home");
    expireLeases(project);
    const { stdout } = await project.belayOn("container", ["cancel", "last"], ["--unshare-pid", "--proc", "/proc"]);
    expect({ stdout, alive: isAlive(program) }).toEqual({
      stdout: expect.stringContaining("Its processes may still be running on at-home"),
      alive: true,
    });
  });

  describeOnPostgres("in a fleet", (freshEnv) => {
    it("is the same host, and still has its jobs' snapshots", async () => {
      const project = renamableProject(await freshEnv());
      const { json: before } = await project.belayOn("at-home", ["run", "--json", ...sh("echo new > a.txt")]);
      const { json: after } = await project.belayOn("at-work", ["run", "--json", "--", "true"]);
      expect(after.host).toBe(`at-home:${project.env.BELAY_HOME}`);
      expect((await project.belayOn("at-work", ["diff", before.id])).stdout).toContain("+new");
    });

    it("stops the program of a job that was cancelled from afar, when its next worker starts", async () => {
      const env = await freshEnv();
      const project = renamableProject(env);
      const program = await orphanOn(project, "at-home");
      const client = new pg.Client(env.BELAY_DATABASE_URL);
      await client.connect();
      await client.query("update attempts set lease_expires_at = lease_expires_at - 60000");
      await client.end();
      const { json } = await project.belayOn(
        "afar",
        ["cancel", "last", "--json"],
        ["--unshare-pid", "--proc", "/proc"],
      );
      expect({ reason: json.reason, alive: isAlive(program) }).toEqual({
        reason: expect.stringContaining("may still be running"),
        alive: true,
      });
      await project.belayOn("at-work", ["worker", "--once"]);
      expect(isAlive(program)).toBe(false);
    });
  });
});
