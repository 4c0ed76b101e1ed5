import { describe, expect, it } from "vitest";
import { sandboxFix } from "../../src/host/sandbox/advice.ts";
import { NOT_INSTALLED } from "../../src/host/sandbox/probe.ts";
import { describeNeeding } from "../kit/needs.ts";
import { makeProject } from "../kit/project.ts";
import { sh, withQueue } from "../kit/queue.ts";
import { hasSandbox } from "../kit/terminal.ts";

/** A project that has a tmux folder, and whose bubblewrap does not know one option. */
function projectWithout(option) {
  const project = withQueue(makeProject({ files: { [`../sockets/tmux-${process.getuid()}/default`]: "" } }));
  project.env.TMUX_TMPDIR = project.path("../sockets");
  project.addProgram(
    "bwrap",
    `#!/bin/sh
    PATH='${process.env.PATH}'
    case " $* " in
      " --help ") bwrap --help | grep -v -e ${option}; exit ;;
      *" ${option} "*) echo "bwrap: Unknown option ${option}" >&2; exit 1 ;;
    esac
    exec bwrap "$@"`,
  );
  return project;
}

async function sandboxFinding(project) {
  const { json } = await project.belay(["doctor", "--json"]);
  return json.checks.find(({ name }) => name === "sandbox");
}

describeNeeding("bubblewrap", hasSandbox, "doctor and a job agree", () => {
  const LIST_SOCKETS = ["run", "--json", "--sandbox", "require", ...sh("echo sockets: $(ls $TMUX_TMPDIR/tmux-*)")];

  it("that bubblewrap 0.4, which has no --perms, works and hides tmux's sockets", async () => {
    const project = projectWithout("--perms");
    expect(await sandboxFinding(project)).toMatchObject({ status: "ok" });
    expect((await project.belay(LIST_SOCKETS)).json).toMatchObject({ sandboxed: true, answer: "sockets:" });
  });

  it("that a bubblewrap which lacks an option that jobs need does not work", async () => {
    const project = projectWithout("--remount-ro");
    const cause = expect.stringContaining("Unknown option --remount-ro");
    expect(await sandboxFinding(project)).toMatchObject({ status: "warn", detail: cause });
    expect(await project.belay(LIST_SOCKETS)).toMatchObject({ code: 5, stderr: cause });
  });
});

describe("the fix for a missing sandbox", () => {
  const REFUSED = "bubblewrap cannot run here: bwrap: setting up uid map: Permission denied";
  const STEPS = [
    "apt install",
    "seccomp=unconfined",
    "/etc/apparmor.d/bwrap",
    "max_user_namespaces",
    "virtual machine",
  ];

  it.each([
    { problem: NOT_INSTALLED, machine: {}, steps: ["apt install"] },
    { problem: NOT_INSTALLED, machine: { appArmorRestricts: true }, steps: ["apt install", "/etc/apparmor.d/bwrap"] },
    { problem: REFUSED, machine: { appArmorRestricts: true }, steps: ["/etc/apparmor.d/bwrap"] },
    { problem: REFUSED, machine: { inContainer: true }, steps: ["seccomp=unconfined"] },
    { problem: REFUSED, machine: {}, steps: ["max_user_namespaces"] },
    { problem: "there is none for this system", machine: { isLinux: false }, steps: ["virtual machine"] },
  ])("on $machine names $steps", ({ problem, machine, steps }) => {
    const fix = sandboxFix(problem, { isLinux: true, inContainer: false, appArmorRestricts: false, ...machine });
    expect(STEPS.filter((step) => fix.includes(step))).toEqual(steps);
  });
});
