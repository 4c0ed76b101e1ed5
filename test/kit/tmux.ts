import { join } from "node:path";
import { expect } from "vitest";
import { withQueue } from "./queue.ts";

/** Adds a private tmux server to a project, which is the one that Belay then uses. */
export function withTmux(plain) {
  const project = withQueue(plain);
  const socket = join(project.base, "tmux");
  project.env.BELAY_TMUX_SOCKET = socket;
  const tmux = (...args) => project.exec(["tmux", "-u", "-S", socket, ...args]);
  const screen = async (name) => (await tmux("capture-pane", "-p", "-t", `=${name}:`)).stdout.trimEnd();
  return {
    ...project,
    tmux,
    screen,
    sees: (name, pattern) => expect.poll(() => screen(name)).toMatch(pattern),
    startSession: (name, ...argv) => tmux("new-session", "-d", "-s", name, "-x", "160", "-y", "48", ...argv),
    hasSession: async (name) => (await tmux("has-session", "-t", `=${name}`)).code === 0,
    /** As a person would: the text, a look at the screen, Enter. */
    async say(name, text) {
      await tmux("send-keys", "-t", `=${name}:`, "-l", text);
      await expect.poll(() => screen(name)).toContain(text);
      await new Promise((resolve) => setTimeout(resolve, 500));
      await tmux("send-keys", "-t", `=${name}:`, "Enter");
    },
  };
}
