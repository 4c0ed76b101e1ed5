import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { BELAY, COMMAND_POLL } from "./project.ts";

/** Adds the queue's commands to a project, and puts `belay` on the PATH of all that it runs. */
export function withQueue(project) {
  const addProgram = (name, text) => {
    project.write(`../bin/${name}`, text);
    chmodSync(join(project.base, "bin", name), 0o755);
  };
  addProgram("belay", `#!/bin/sh\nexec '${process.execPath}' '${BELAY}' "$@"\n`);
  project.env.PATH = `${join(project.base, "bin")}:${project.env.PATH}`;
  const show = async (id) => (await project.belay(["status", id, "--json"])).json;
  return {
    ...project,
    addProgram,
    show,
    jobs: async () => (await project.belay(["status", "--json"])).json.jobs.toReversed(),
    async submit(...args) {
      const { code, json, stderr } = await project.belay(["submit", "--json", ...args]);
      expect(code, stderr).toBe(0);
      return json.id;
    },
    drain: () => project.belay(["worker", "--once", "--json"]),
    reaches: (id, expected) => expect.poll(() => show(id), COMMAND_POLL).toMatchObject(expected),
  };
}

/** A shell command that returns once `open(project, name)` has been called. */
export const gate = (name) => `until [ -e "$HOME/gate-${name}" ]; do sleep 0.05; done`;
export const open = (project, name) => project.write(`../user/gate-${name}`, "");
export const sh = (script) => ["--", "sh", "-c", script];
