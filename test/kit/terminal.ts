import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "vitest";
import { addApprover } from "../../src/supervisor/approvals/approvers.ts";
import { openRuntime } from "../../src/supervisor/runtime.ts";
import { BELAY, COMMAND_POLL } from "./project.ts";

export const hasTmux = spawnSync("tmux", ["-V"]).status === 0;
export const hasSandbox =
  spawnSync("bwrap", ["--ro-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "true"]).status === 0;

/** Runs a shell line, in which `belay` is the built command, on a real terminal in a private tmux server. */
export async function inTerminal(project, line) {
  const tmux = (...args) => project.exec(["tmux", "-S", join(project.base, "tmux"), ...args]);
  const script = `belay() { node ${BELAY} "$@"; }; ${line}; echo "exit $?"; sleep 600`;
  const name = (await tmux("new-session", "-d", "-P", "-x", "200", "-y", "60", "bash", "-c", script)).stdout.trim();
  const screen = async () => (await tmux("capture-pane", "-p", "-t", name)).stdout.trimEnd();
  return {
    screen,
    type: (text) => tmux("send-keys", "-t", name, "-l", `${text}\n`),
    async sees(pattern) {
      await expect.poll(screen).toMatch(pattern);
      return pattern.exec(await screen());
    },
  };
}

/** Enrols a first approver, as a person at a terminal would, and gives the options that make a command theirs. */
export async function enrol(project, name = "lead") {
  const rt = await openRuntime(project.env);
  const credential = await addApprover(
    rt,
    project.dir,
    { name, right: "approver", maxGrade: "R2", projects: null },
    null,
  ).finally(() => rt.store.close());
  return { env: { BELAY_CREDENTIAL: credential } };
}

export async function pendingRequests(project, count = 1) {
  let pending = [];
  async function countPending() {
    pending = (await project.belay(["approvals", "--json"])).json.approvals;
    return pending.length;
  }
  await expect.poll(countPending, COMMAND_POLL).toBe(count);
  return pending;
}
