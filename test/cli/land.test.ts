import { describe, expect, it } from "vitest";
import { CHECK, landingProject } from "../kit/landing.ts";
import { itSamples } from "../kit/wide.ts";

it("the list says what is ready and what needs a look, and changes nothing", async () => {
  const project = landingProject();
  const ready = await project.branch("printf '1\\n2\\n' > new");
  const [one, two] = [await project.branch("echo one > a.txt"), await project.branch("echo two > a.txt")];
  const stale = await project.branch("echo job > b.txt");
  project.sh("echo mine > b.txt; git add b.txt; git commit -qm mine");
  const state = () => project.gitState() + project.sh("git count-objects");
  const before = state();
  expect((await project.land()).json.branches).toMatchObject([
    { id: ready, into: "main", size: { files: 1, added: 2, removed: 0 }, behind: 1, conflicts: [], conflicts_with: [] },
    { id: one, conflicts_with: [two] },
    { id: two, conflicts_with: [one] },
    { id: stale, conflicts: ["b.txt"] },
  ]);
  expect((await project.belay(["land"])).stdout).toMatch(new RegExp(`${ready} ready.*${one} needs a look`, "s"));
  expect(state()).toBe(before);
});

describe("a landing", () => {
  it("checks good branches once, cleans up, and is harmless a second time", async () => {
    const project = landingProject();
    const ids = [
      await project.branch("touch one; git add .; git commit -qm first; touch two"),
      await project.branch("touch three"),
    ];
    project.sh("touch mine; git add mine; git commit -qm mine");
    project.runs();
    const { code, json } = await project.land("--all");
    expect({ code, results: json.results, runs: project.runs() }).toMatchObject({
      code: 0,
      results: ids.map((id) => ({ id, outcome: "landed" })),
      runs: 1,
    });
    expect(
      project.sh(
        "git status --porcelain; git branch --list 'belay/*'; ls ../state-worktrees; git rev-list --count --no-merges main",
      ),
    ).toBe("5");
    expect(await project.show(ids[0])).toMatchObject({ next_command: null, worktree: { path: null, state: "landed" } });
    expect((await project.belay(["diff", ids[0], "--stat"])).stdout).toMatch(/^added +one\nadded +two\n2 paths/);
    const tip = project.sh("git rev-parse main");
    expect({ code: (await project.land(...ids)).code, tip: project.sh("git rev-parse main") }).toEqual({
      code: 0,
      tip,
    });
  });

  it("leaves out what conflicts or fails, also with an earlier job's own check, and --resolve lands those", async () => {
    const project = landingProject();
    const left = await project.branch("touch left; echo one > a.txt", "--check", "! test -e noisy");
    const clash = await project.branch(["echo two > a.txt", "grep -q '<<<<<<<' a.txt; echo both > a.txt"]);
    const right = await project.branch(["touch right", "mv right centre"]);
    const fine = await project.branch("touch fine");
    const noisy = await project.branch("touch noisy");
    const { code, json } = await project.land("--all");
    expect({ code, outcomes: json.results.map(({ outcome }) => outcome), tree: project.tree() }).toEqual({
      code: 1,
      outcomes: ["landed", "conflict", "checks_failed", "landed", "checks_failed"],
      tree: "a.txt fine left",
    });
    expect(json.results.map(({ id }) => id)).toEqual([left, clash, right, fine, noisy]);
    expect(await project.outcomes(clash, right, "--resolve")).toEqual({ [clash]: "landed", [right]: "landed" });
    expect({ tree: project.tree(), text: project.read("a.txt") }).toEqual({
      tree: "a.txt centre fine left",
      text: "both\n",
    });
    expect(project.sh("git log -p main")).not.toContain("<<<<<<<");
  });

  it("takes a chain in order, squashed or not, and a later follow-up", async () => {
    const project = landingProject();
    const first = await project.branch(["echo 1 > n", "echo 3 > n"]);
    const second = await project.branch("echo 2 > n; touch more", "--after", first);
    project.sh("touch mine; git add mine; git commit -qm mine");
    expect((await project.belay(["diff", second])).stdout).toMatch(/more\nnew file.*new file.*\+2\n$/s);
    expect(await project.outcomes(second, "--squash")).toEqual({ [first]: "landed", [second]: "landed" });
    project.sh("echo 1 > n; git commit -qam back");
    await project.belay(["tell", first, "More.", "--wait"]);
    expect({ outcomes: await project.outcomes("--all"), text: project.read("n") }).toEqual({
      outcomes: { [first]: "landed" },
      text: "3\n",
    });
  });

  it("keeps the person's uncommitted work, and refuses a job that overlaps it", async () => {
    const project = landingProject({ files: { "a.txt": "a\n", "b.txt": "b\n", ".gitignore": "data\n" } });
    const edited = await project.branch("echo job > a.txt");
    const ignored = await project.branch("echo job > data; git add -f data");
    const apart = await project.branch("touch new");
    project.sh("echo mine > a.txt; echo mine > data; echo staged > b.txt; git add b.txt");
    expect((await project.land("--all")).json.results).toMatchObject([
      { id: edited, outcome: "overlaps", files: ["a.txt"] },
      { id: ignored, outcome: "overlaps", files: ["data"] },
      { id: apart, outcome: "landed" },
    ]);
    expect(project.sh("cat a.txt data new; git status --porcelain")).toBe("mine\nmine\n M a.txt\nM  b.txt");
  });

  it("goes to the branch that the job started from, or to --into, and leaves another checkout alone", async () => {
    const project = landingProject({ setUp: "git branch release" });
    const [one, two] = [await project.branch("touch one"), await project.branch("touch two")];
    const based = await project.branch("touch three", "--base", "release");
    project.sh("git switch -qc feature");
    await project.land(one, based);
    await project.land(two, "--into", "release");
    expect([project.tree("main"), project.tree("release"), project.sh("ls")]).toEqual([
      "a.txt one",
      "a.txt three two",
      "a.txt\nbelay.yaml",
    ]);
  });

  it("starts again if the target moves during the checks, and two at once land a job once", async () => {
    const moveMain =
      'if rm "$HOME/move"; then cd "$HOME/../project"; touch mine; git add mine; git commit -qm mine; fi; true';
    const project = landingProject({ config: { checks: [CHECK, moveMain], sandbox: "off" } });
    await project.branch("touch one");
    project.write("../user/move", "");
    const codes = (await Promise.all([project.land("--all"), project.land("last")])).map(({ code }) => code);
    expect({ codes, log: project.sh("git log --format=%s main") }).toEqual({
      codes: [0, 0],
      log: "touch one\nmine\nstart",
    });
  });

  it("signs if the person's git would, and prepares its folder like a job's", async () => {
    const config = {
      worktree: { copy: ["local"], setup: "touch ready" },
      checks: ["test -e local -a -e ready -a -e extra -a $BELAY_PORT -gt 0"],
    };
    const files = {
      ".gitignore": "local\nready\nextra\nother\n",
      ".worktreeinclude": "ext*\n",
      local: "",
      extra: "",
      other: "",
    };
    const project = landingProject({ config, files });
    project.addProgram(
      "signer",
      "#!/bin/sh\ncat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo a-signature\n",
    );
    project.sh("git config commit.gpgSign true; git config gpg.program signer");
    await project.branch("test ! -e other; touch one");
    expect((await project.land("last")).code).toBe(0);
    expect(project.sh("git cat-file commit main")).toContain("gpgsig a-signature");
  });

  it("says so if the target fails by itself", async () => {
    const project = landingProject();
    await project.branch("touch one");
    project.sh("touch broken; git add broken; git commit -qm oops");
    expect((await project.land("last")).json.results[0].reason).toContain("also fails on main without this job");
  });
});

describe("`landed` is never said of work that the target lacks", () => {
  it("when a conflict was resolved against the job, whose commits then stay", async () => {
    const project = landingProject();
    const id = await project.branch(["echo job > a.txt", "git checkout MERGE_HEAD -- a.txt"]);
    project.sh("echo mine > a.txt; git commit -qam mine");
    expect(await project.land(id, "--resolve")).toMatchObject({
      code: 1,
      json: { results: [{ outcome: "nothing_to_land" }] },
    });
    await project.belay(["gc"]);
    expect((await project.show(id)).worktree.state).toBe("unlanded");
    expect(project.sh(`git log -p belay/${id}`)).toContain("+job");
  });

  itSamples(["git reset -q --hard HEAD~", "git rm -q one; git commit -qm typo"])(
    "after `%s`, which can be undone",
    async (undo) => {
      const project = landingProject();
      const id = await project.branch("touch one");
      await project.land(id);
      project.sh(undo);
      expect((await project.show(id)).worktree.state).toBe("reverted");
      expect(await project.outcomes(id)).toEqual({ [id]: "nothing_to_land" });
      await project.belay(["rollback", id, "--undo", "--yes"]);
      expect(project.tree()).toBe("a.txt one");
    },
  );

  it("when it landed on another branch, or was merged and reverted by hand", async () => {
    const project = landingProject({ setUp: "git branch release" });
    const [elsewhere, reverted] = [await project.branch("touch one"), await project.branch("touch two")];
    await project.land(elsewhere, "--into", "release");
    project.sh(`git merge -q belay/${reverted}; git revert --no-edit HEAD`);
    expect(await project.outcomes(elsewhere, reverted, "--into", "main")).toEqual({
      [elsewhere]: "nothing_to_land",
      [reverted]: "nothing_to_land",
    });
  });
});

it("a job that broke another's own check is refused again, and listed so, until the target outgrows that check", async () => {
  const project = landingProject();
  await project.branch("touch quiet", "--check", "test -e quiet -a ! -e noisy");
  const noisy = await project.branch("touch noisy");
  await project.land("--all");
  expect(await project.outcomes("--all")).toEqual({ [noisy]: "checks_failed" });
  expect((await project.land()).json.branches).toMatchObject([
    { obstacles: [expect.stringContaining("failed to land")] },
  ]);
  project.sh("git mv quiet calm; git commit -qm mine");
  expect(await project.outcomes("--all")).toEqual({ [noisy]: "landed" });
});

it("a job behind a discarded or deleted one says what to do, and a branch that is checked out stays", async () => {
  const project = landingProject();
  const first = await project.branch("touch one");
  const second = await project.branch("touch two", "--after", first);
  project.sh(`git switch -q belay/${first}`);
  expect((await project.belay(["discard", first, "--yes"])).code).toBe(5);
  expect((await project.belay(["land", "--into", "main"])).stdout).toMatch(
    new RegExp(`^${first}.*--all --into main`, "s"),
  );
  project.sh(`git switch -q main; git branch -qD belay/${first}`);
  expect((await project.land("--all")).json.results).toMatchObject([
    { id: second, reason: expect.stringContaining("you have deleted") },
  ]);
  await project.belay(["discard", first, "--yes"]);
  expect((await project.land()).json.branches).toMatchObject([
    { obstacles: [expect.stringContaining("was discarded")] },
  ]);
});

it("an edit that git was told to overlook holds up only the job that overlaps it", async () => {
  const project = landingProject();
  const [edited, apart] = [await project.branch("echo job > a.txt"), await project.branch("touch new")];
  project.sh("git update-index --skip-worktree a.txt; echo mine > a.txt");
  expect((await project.land()).json.branches).toMatchObject([
    { obstacles: [expect.stringContaining("a.txt, where you have uncommitted work")] },
    { obstacles: [] },
  ]);
  expect(await project.outcomes("--all")).toEqual({ [edited]: "overlaps", [apart]: "landed" });
});

describe("a landing that is killed", () => {
  // A stand-in for git kills Belay before or after the first command with these words. The last two rows also kill the
  // process that moves the branch, as a power cut would.
  itSamples([
    ["before", "merge-tree", ""],
    ["after", "read-tree --reset", ""],
    ["before", "update-ref -m belay: land", ""],
    ["after", "read-tree -m -u", ""],
    ["before", "branch --delete", ""],
    ["before", "update-ref -m belay: land", "$PPID"],
    ["after", "update-ref -m belay: land", "$PPID"],
  ])("%s `git %s` %s lands each job once, and never says so too early", async (when, words, others) => {
    const project = landingProject({ config: { sandbox: "off" } });
    const ids = [await project.branch("touch one"), await project.branch("touch two")];
    const kill = `case "$*" in *'${words}'*) if mv "$HOME/pid" "$HOME/killed" 2>/dev/null; then kill -9 $(cat "$HOME/killed") ${others}; ${others && "exit 1;"} fi;; esac`;
    project.addProgram(
      "git",
      `#!/bin/sh\n${when === "before" ? kill : ""}\n/usr/bin/git "$@"; code=$?\n${when === "after" ? kill : ""}\nexit $code\n`,
    );
    const landing = project.land("--all");
    project.write("../user/pid", String(landing.child.pid));
    expect((await landing).code).toBeNull();
    await expect.poll(project.processes).toBe(0);

    const claimed = (await project.jobs()).filter(({ worktree }) => worktree.state === "landed");
    expect(claimed.length === 0 || project.tree() === "a.txt one two").toBe(true);
    expect((await project.land("--all")).code).toBe(0);
    expect({
      log: project.sh("git log --format=%s main; git status --porcelain"),
      states: (await project.jobs()).map(({ worktree }) => worktree.state),
    }).toEqual({ log: "touch two\ntouch one\nstart", states: ids.map(() => "landed") });
  });
});

it("a rollback of a landed job is a checked revert on the target, which can be undone", async () => {
  const project = landingProject();
  const id = await project.branch("touch one");
  await project.land(id);
  expect((await project.belay(["rollback", id, "--dry-run"])).stdout).toBe("Nothing was changed.\n");
  project.runs();
  await project.belay(["rollback", id, "--yes"]);
  expect({ tree: project.tree(), runs: project.runs(), state: (await project.show(id)).worktree.state }).toEqual({
    tree: "a.txt",
    runs: 1,
    state: "reverted",
  });
  await project.belay(["rollback", id, "--undo", "--yes"]);
  expect(project.sh("ls; git status --porcelain")).toBe("a.txt\nbelay.yaml\none");
});

it("status knows of a branch that was merged or deleted by hand, and a rollback does not pretend", async () => {
  const project = landingProject();
  const [merged, deleted] = [await project.branch("touch one"), await project.branch("touch two")];
  project.sh(`git merge -q --squash belay/${merged}; git commit -qm mine; git branch -qD belay/${deleted}`);
  expect((await project.jobs()).map(({ worktree, next_command }) => [worktree.state, next_command])).toEqual([
    ["merged", "belay gc"],
    ["deleted", `belay discard ${deleted}`],
  ]);
  expect((await project.land()).json.branches).toEqual([]);
  expect(await project.belay(["rollback", merged, "--yes"])).toMatchObject({
    code: 5,
    stderr: expect.stringContaining("git revert"),
  });
});

it("discard shows what would go, and keeps all of it for as long as snapshots", async () => {
  const project = landingProject({ files: { "a.txt": "", ".gitignore": "*.db\n" } });
  const id = await project.branch(
    "touch one; git add .; git commit -qm first; echo x > a.txt; git stash -q; touch loose rows.db broken",
  );
  const asked = await project.belay(["discard", id]);
  expect(asked).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/commit first.*Uncommitted: broken, loose.*rows\.db/s),
  });
  const { jobs } = (await project.belay(["discard", id, "--yes", "--json"])).json;
  project.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
  expect({ tree: project.tree(jobs[0].kept_as), saved: project.sh(`ls ${jobs[0].saved_in}`) }).toEqual({
    tree: ".gitignore a.txt broken loose one",
    saved: "rows.db",
  });
  expect(project.sh(`git log --format=%s ${jobs[0].kept_as}`)).toMatch(/WIP on/);
  expect(await project.show(id)).toMatchObject({
    state: "cancelled",
    next_command: null,
    worktree: { path: null, state: "discarded" },
  });
  await project.belay(["gc", "--older-than", "0s"]);
  expect(project.sh("git for-each-ref refs/belay/discarded")).toBe("");
});

describe("a lead", () => {
  const lead = (project, script) =>
    project.belay(["run", "--worktree", "--json", "--prompt", "Lead.", "--", "sh", "-c", script]);

  it("lands its own children on its own branch, and nothing else anywhere else", async () => {
    const project = landingProject();
    const stranger = await project.branch("touch strange");
    const script = `belay submit -- touch one > /dev/null; belay submit -- touch two > /dev/null; belay wait --children > /dev/null
      belay land --all --into main; echo $?; belay land ${stranger}; echo $?; belay land --all > /dev/null; echo $?; ls`;
    const { json } = await lead(project, `exec 2>/dev/null; ${script}`);
    expect(json).toMatchObject({
      state: "done",
      answer: "5\n5\n0\na.txt\nbelay.yaml\none\ntwo",
      unlanded_children: [],
    });
    expect(project.tree()).toBe("a.txt");
    await project.land(json.id);
    expect(project.tree()).toBe("a.txt one two");
  });

  it("that leaves a child's branch behind says so", async () => {
    const { json, stderr } = await lead(landingProject(), "belay run -- touch one");
    expect(stderr).toContain(`have work that has not landed: belay land ${json.unlanded_children[0]}`);
  });
});
