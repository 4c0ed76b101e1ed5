import { join } from "node:path";
import { expect, it } from "vitest";
import { initRepository } from "../kit/git.ts";
import { makeProject } from "../kit/project.ts";

const SETTINGS = "project: mine\nrules: [{ command: make deploy, verdict: deny }]\n";

/** Has the repository ~/code/shop and the plain folder ~/notes. */
function setUp(files) {
  const project = makeProject({ files: { "../user/code/shop/src/a": "", "../user/notes/a": "", ...files } });
  const home = project.env.HOME;
  const git = initRepository(project, join(home, "code/shop"));
  const belay = (folder, ...args) => project.belay(args, { cwd: join(home, folder) });
  return {
    ...project,
    home,
    git,
    belay,
    workspaceFrom: async (folder, ...flags) =>
      (await belay(folder, "run", "--json", ...flags, "--", "true")).json.workspace,
    verdictFrom: async (folder, command) => (await belay(folder, "explain", "--json", command)).json.verdict,
  };
}

it.each(["../user/belay.yaml", "../belay.yaml"])(
  "%s gives its rules to the projects in home, and is not their workspace",
  async (file) => {
    const { home, workspaceFrom, verdictFrom, path } = setUp({ [file]: SETTINGS });
    expect(await workspaceFrom("code/shop/src")).toBe(join(home, "code/shop"));
    expect(await workspaceFrom("notes")).toBe(join(home, "notes"));
    for (const folder of ["code/shop/src", "notes"]) {
      expect(await verdictFrom(folder, "make deploy")).toBe("deny");
      expect(await verdictFrom(folder, `rm ${path(file)}`)).toBe("deny");
    }
  },
);

it("home keeps its own jobs, and shares none with a repository below it", async () => {
  const { home, belay, workspaceFrom } = setUp({ "../user/belay.yaml": SETTINGS });
  expect(await workspaceFrom(".")).toBe(home);
  expect((await belay(".", "status", "--json")).json.jobs).toHaveLength(1);
  expect((await belay("code/shop", "status", "--json")).json.jobs).toEqual([]);
});

it("a repository of dotfiles does not make home the workspace of a folder in it", async () => {
  const project = setUp({ "../user/.gitignore": "code\n" });
  initRepository(project, project.home);
  expect(await project.workspaceFrom("notes")).toBe(join(project.home, "notes"));
  expect(await project.workspaceFrom("notes", "--config-ref", "main")).toBe(join(project.home, "notes"));
});

it("a belay.yaml above several repositories is still their project, if its folder is not home", async () => {
  const { home, workspaceFrom } = setUp({ "../user/belay.yaml": SETTINGS, "../user/code/belay.yaml": "" });
  expect(await workspaceFrom("code/shop/src")).toBe(join(home, "code"));
});

it("inherited paths start from home, its budget holds, and a linked worktree inherits too", async () => {
  const project = setUp({
    "../user/belay.yaml": `${SETTINGS}lanes: { jot: { agent: command, command: ["true"], workspace: notes } }\n`,
    "../user/.claude/agent-budget.yaml": "time_budget_seconds: 77\n",
  });
  const { json } = await project.belay("code/shop", "run", "--json", "--agent", "jot", "Go.");
  expect(json).toMatchObject({ workspace: join(project.home, "notes"), limits: { time_s: 77 } });
  project.git("worktree", "add", join(project.base, "linked"));
  expect(await project.verdictFrom("../linked", "make deploy")).toBe("deny");
});

it("init writes into the repository, and says that home's settings no longer apply", async () => {
  const project = setUp({ "../user/belay.yaml": SETTINGS });
  const { stderr } = await project.belay("code/shop", "init");
  expect(stderr).toContain(`The settings in ${project.home} no longer apply`);
  expect(project.exists("../user/code/shop/belay.yaml")).toBe(true);
});
