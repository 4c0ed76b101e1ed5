// What a call names is saved just before it, and a rollback takes only what is the job's.
import { randomBytes } from "node:crypto";
import { DatabaseSync } from "@photostructure/sqlite";
import { describe, expect, it } from "vitest";
import { byPerson, during, repositoryProject } from "../kit/repository.ts";
import { itSamples } from "../kit/wide.ts";

const IGNORED = { "a.txt": "start\n", ".gitignore": "data/\nout/\ndist/\n*.db\n" };
const DATA =
  "mkdir -p data/deep out; for f in data/a data/b data/deep/c out/model; do echo precious $f > $f; done; yes | head -c 6000000 > dev.db";

describe("an ignored or large path that a call names", () => {
  itSamples([
    [["echo > data/a", "cp a.txt data/b", "sed -i d data/deep/c", "truncate -s 0 dev.db"]],
    [["rm -r data out dev.db"]],
    [["mv data/a data/b", "mv data/deep moved", "mv dev.db data", "echo more >> data/dev.db"]],
    [["mkdir -p new/deep; echo x > new/deep/c", "cp -r new/. data", "echo x > data/new"]],
    [["rm dev.db", "node -e 'fs.writeFileSync(`dev` + `.db`, `fresh`)'"]],
    [["rm data/* -r"]],
    [["git clean -qfdx -e .belay"]],
  ])("comes back after %j, which does not ask", async (steps) => {
    const project = repositoryProject({ files: IGNORED, setUp: DATA });
    const start = project.files();
    await project.job(steps);
    const end = project.files();
    expect({ denied: await project.denied(), isChanged: end !== start }).toEqual({ denied: [], isChanged: true });
    expect(await project.rollBack()).toMatchObject({ conflicts: [] });
    expect(project.files()).toBe(start);
    await project.undo();
    expect(project.files()).toBe(end);
  });

  it("past the ceiling is saved as a link for a deletion or a move, and asks for an overwrite", async () => {
    const config = { snapshots: { max_size: "1MB" } };
    const project = repositoryProject({
      files: IGNORED,
      config,
      setUp: `${DATA}; for n in 2 3; do yes $n | head -c 6000000 > $n.db; done`,
    });
    const start = project.files();
    await project.job(["echo > dev.db", "echo > 2.db; rm 2.db", "shred dev.db", "rm 2.db", "mv 3.db 4.db"]);
    expect(await project.denied()).toEqual(
      ["dev.db", "2.db", "dev.db"].map((path) => expect.stringContaining(`covers ${path}`)),
    );
    await project.rollBack();
    expect(project.files()).toBe(start);
  });
});

it("does not save what a manifest accounts for, and does not ask about it", async () => {
  const files = { ...IGNORED, "package.json": '{"main":"dist/index.js"}' };
  const setUp = `${DATA}; mkdir -p node_modules/x dist .cache; echo 1 | tee node_modules/x/i.js dist/index.js`;
  const project = repositoryProject({ files, setUp });
  const { changes } = await project.job(["rm -rf node_modules dist out"]);
  expect({ denied: await project.denied(), changed: changes.files.map(({ path }) => path) }).toEqual({
    denied: [],
    changed: ["out/model"],
  });
});

it("asks before `git clean -ff` takes a nested repository, or `-x` the copies that a rollback kept", async () => {
  const project = repositoryProject({ setUp: "git clone -q . vendor" });
  await project.job(["node -e 'fs.writeFileSync(`made` + 1, `x`)'"]);
  await project.rollBack();
  await project.job(["git clean -fd", "git clean -ffd", "git clean -fdx"]);
  expect(await project.denied()).toEqual([expect.stringContaining("vendor/.git"), expect.stringContaining(".belay")]);
});

it.each(["echo agent > a.txt", "node -e 'fs.writeFileSync(`a.` + `txt`, `agent`)'"])(
  "brings back what a person wrote just before `%s`",
  async (command) => {
    const project = repositoryProject();
    await project.job(["touch first", { run: "echo mine > a.txt" }, command]);
    await project.rollBack();
    expect(project.read("a.txt")).toBe("mine\n");
  },
);

describe("a person's edit", () => {
  const EDIT = "echo mine > a.txt; echo new > mine.txt";
  const mine = (project) => project.sh("cat a.txt mine.txt");

  it("during a call whose writes are all known is left alone", async () => {
    const project = repositoryProject();
    const { changes } = await project.job(during("mkdir -p lib && echo job > lib/b.txt", `${EDIT}; git branch mine`));
    expect(changes.files.map(({ path }) => path)).toEqual(["lib/b.txt"]);
    expect(await project.rollBack()).toMatchObject({
      removed: ["lib", "lib/b.txt"],
      git: [],
      uncertain: [],
      kept: null,
    });
    expect(mine(project)).toBe("mine\nnew");
  });

  it("after a background command has ended is left alone, and what that command wrote is not", async () => {
    const project = repositoryProject();
    const wait = { run: "until [ -e late ]; do sleep 0.05; done; sleep 1.5" };
    await project.job([
      "(sleep 0.5; node -e 'fs.writeFileSync(`la` + `te`, ``)') >/dev/null 2>&1 &",
      wait,
      byPerson(EDIT),
      "touch b",
    ]);
    expect((await project.rollBack()).removed).toEqual(["b", "late"]);
    expect(mine(project)).toBe("mine\nnew");
  });

  it("during a check is left alone, unless the job had changed that path", async () => {
    const project = repositoryProject();
    await project.job(["echo job > b.txt"], "--check", `${EDIT}; echo formatted > b.txt`);
    expect(await project.rollBack()).toMatchObject({ removed: ["b.txt"], uncertain: ["b.txt"] });
    expect(mine(project)).toBe("mine\nnew");
  });

  it("during a script is listed apart, can be spared, and is kept as a copy that outlives gc", async () => {
    const project = repositoryProject();
    const { id } = await project.job(["touch b", ...during("make -v", EDIT)]);
    const preview = await project.belay(["rollback", "last", "--scope", "task_start", "--dry-run"]);
    expect(preview.stdout).toMatch(
      /remove +b\n.*may be yours.*--keep PATH.*\nrestore +a.txt\nremove +mine.txt\nCopies/,
    );
    const mistyped = await project.belay(["rollback", "last", "--keep", "min.txt", "--yes"]);
    expect({ code: mistyped.code, mine: mine(project) }).toEqual({ code: 2, mine: "mine\nnew" });

    await project.rollBack("--keep", "mine.txt");
    await project.belay(["gc", "--older-than", "0s"]);
    expect(project.sh(`cat a.txt mine.txt .belay/jobs/${id}/kept/*`)).toBe("start\nnew\nmine");
  });

  it("during a script is named and kept by a handoff's rollback too", async () => {
    const project = repositoryProject();
    const blocked = await project.job(during("make -v", EDIT), "--check", "false");
    const option = /option_(\w): Roll back/.exec(project.read(blocked.handoff.file))[1];
    const { json } = await project.belay(["resume", "last", "--option", option, "--keep", "a.txt", "--json"]);
    expect(json.reason).toMatch(/may have been yours: mine.txt.*kept in .*kept/);
    expect(project.sh(`cat a.txt .belay/jobs/${blocked.id}/kept/mine.txt`)).toBe("mine\nnew");
  });

  it("between two of the job's changes to one file is what that file goes back to", async () => {
    const project = repositoryProject();
    await project.job(["echo one > a.txt", byPerson("echo mine >> a.txt"), "echo two > a.txt"]);
    expect((await project.rollBack()).conflicts).toEqual([{ path: "a.txt", reason: "edited_between" }]);
    expect(project.read("a.txt")).toBe("one\nmine\n");
  });
});

describe("the ceiling", () => {
  const config = { snapshots: { max_size: "1MB" } };
  const fill = (name, bytes) => `head -c ${bytes} /dev/urandom > ${name}`;
  const canDiff = async (project, { id }) => (await project.belay(["diff", id])).code === 0;

  it("evicts nobody for a job that cannot fit, and that job asks before it destroys what was not saved", async () => {
    const project = repositoryProject({ config });
    const earlier = [await project.job([fill("b", 1000)]), await project.job([fill("b", 1000)])];
    await project.job(["echo job > a.txt", fill("big", 3_000_000), "echo > big"]);
    expect(await project.denied()).toEqual([expect.stringContaining("covers big")]);
    expect(await Promise.all(earlier.map((job) => canDiff(project, job)))).toEqual([true, true]);
    expect(await project.rollBack()).toMatchObject({ restored: ["a.txt"], removed: ["big"] });
  });

  it("evicts the oldest job when that makes room", async () => {
    const project = repositoryProject({ config });
    const oldest = await project.job([fill("b", 600_000), "rm b"]);
    const newer = await project.job(["touch c"]);
    project.sh('find "$BELAY_HOME"/snapshots/contents/*/taken -type f -exec touch -d "1 hour ago" {} +');
    project.write("d", randomBytes(600_000));
    await project.job(["echo > d"]);
    expect(await project.denied()).toEqual([]);
    expect([await canDiff(project, oldest), await canDiff(project, newer)]).toEqual([false, true]);
  });
});

itSamples([
  ["run", "--", "true"],
  ["worker", "--once"],
])(
  "`belay %s` applies snapshots.keep, and spares saved snapshots, unmerged work and those of release 0.1.0",
  async (...command) => {
    const project = repositoryProject();
    const saved = (await project.belay(["snapshot", "--json"])).json;
    const [old, plain, unmerged, merged] = [
      await project.job(["touch old"]),
      await project.job(["touch b"]),
      await project.job(["touch c"], "--worktree"),
      await project.job(["touch d"], "--worktree"),
    ];
    const database = new DatabaseSync(`${project.env.BELAY_HOME}/belay.db`);
    database.prepare("update operations set kind = json_remove(kind, '$.expires') where owner = ?").run(old.id);
    database.close();
    project.sh(`git merge -q ${merged.worktree.branch}; echo 'snapshots: { keep: 0.1s }' >> belay.yaml; sleep 0.2`);
    await project.belay(command);
    const codes = [];
    for (const { id } of [saved, old, plain, unmerged]) codes.push((await project.belay(["diff", id])).code);
    expect(codes).toEqual([0, 0, 2, 0]);
    // The diff of a branch comes from git, so only the store shows whether its snapshots are gone.
    const store = new DatabaseSync(`${project.env.BELAY_HOME}/belay.db`);
    const has = ({ id }) => store.prepare("select 1 from operations where owner = ?").all(id).length > 0;
    expect({ unmerged: has(unmerged), merged: has(merged) }).toEqual({ unmerged: true, merged: false });
    store.close();
  },
);
