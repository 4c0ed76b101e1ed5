import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { expect, it } from "vitest";
import { MAX_FILE_BYTES } from "../../src/core/risk/path-policy.ts";
import { agentLog, makeProject, scriptedProject } from "../kit/project.ts";

/** The verdict on each command, by command. */
async function verdictsOn(project: ReturnType<typeof makeProject>, commands: string[], ...flags: string[]) {
  const input = commands.map((command) => JSON.stringify({ command })).join("\n");
  const { stdout } = await project.belay(["explain", "--batch", ...flags], { input });
  const answers = stdout.trim().split("\n");
  return Object.fromEntries(answers.map((line, at) => [commands[at], JSON.parse(line).verdict]));
}

it("reads a script only if it is a regular file in the workspace, within the size limit", async () => {
  const project = makeProject({
    files: {
      "full.sh": "git push\n".padEnd(MAX_FILE_BYTES, "#"),
      "over.sh": "git push\n".padEnd(MAX_FILE_BYTES + 1, "#"),
      "folder.sh/a": "",
      "../user/outside.sh": "git push\n",
    },
  });
  execFileSync("mkfifo", [project.path("pipe.sh"), project.path("package.json")]);
  symlinkSync(project.path("../user/outside.sh"), project.path("outside.sh"));
  symlinkSync("full.sh", project.path("inside.sh"));
  const expected = {
    "sh full.sh": "ask",
    "sh inside.sh": "ask",
    "sh over.sh": "allow",
    "sh folder.sh": "allow",
    "sh full.sh/a": "allow",
    "sh pipe.sh": "allow",
    "sh outside.sh": "allow",
    "npm test": "allow",
  };
  expect(await verdictsOn(project, Object.keys(expected))).toEqual(expected);
});

it("explains for a workspace that does not exist, where no script or process can be known", async () => {
  const expected = { "npm run deploy": "allow", "./deploy.sh": "allow", "kill 1234": "ask" };
  const project = makeProject({ files: { "deploy.sh": "git push" } });
  expect(await verdictsOn(project, Object.keys(expected), "--workspace", "/no/such/folder")).toEqual(expected);
});

it("holds a pasted deny rule of belay.yaml against more words, and refuses one that could never hold", async () => {
  const project = makeProject({ config: { rules: [{ command: "make\u00A0deploy", verdict: "deny" }] } });
  const expected = { "make deploy": "deny", "make -j4 deploy ENV=prod": "deny", "make test": "allow" };
  expect(await verdictsOn(project, Object.keys(expected))).toEqual(expected);

  project.write("belay.yaml", { rules: [{ command: "$ make deploy", verdict: "deny" }] });
  expect(await project.belay(["explain", "ls"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("prompt sign"),
  });
});

it("holds a job's call for a script that the agent has just written", async () => {
  const project = scriptedProject([
    [{ sh: "echo 'touch ran; git push' > ship.sh" }, { sh: "sh ship.sh" }, { end: "Done." }],
  ]);
  await project.run("--on-ask", "deny");
  const replies = agentLog(project).flatMap(({ event, reply }) => (event?.type === "call" ? [reply.verdict] : []));
  expect({ replies, ran: project.exists("ran") }).toEqual({ replies: ["allow", "deny"], ran: false });
});
