import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { tmuxSocket } from "../../src/host/tmux-socket.ts";
import { tempFolder } from "../kit/project.ts";

/** A folder and a link to it, as /private/tmp and /tmp are on a Mac. */
function linkedFolder(name) {
  const base = tempFolder();
  const [real, link] = [join(base, name), join(base, "link")];
  mkdirSync(real);
  symlinkSync(real, link);
  return { real, link };
}

it("one tmux server has one path, from outside tmux, from inside, and by name", () => {
  const { real, link } = linkedFolder("real");
  const usual = `tmux-${process.getuid()}/default`;
  const socket = join(real, usual);
  expect({
    outside: tmuxSocket({ TMUX_TMPDIR: link }),
    inside: tmuxSocket({ TMUX: `${socket},4242,0` }),
    byName: tmuxSocket({ BELAY_TMUX_SOCKET: join(link, usual) }),
  }).toEqual({ outside: socket, inside: socket, byName: socket });
});

it("a link is kept where the real path is too long for a socket", () => {
  const { link } = linkedFolder("deep".repeat(30));
  expect(tmuxSocket({ BELAY_TMUX_SOCKET: join(link, "tmux") })).toBe(join(link, "tmux"));
});
