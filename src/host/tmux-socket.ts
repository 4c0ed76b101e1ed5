import { join, resolve } from "node:path";
import type { Env } from "../core/machine.ts";
import { realPath } from "./real-path.ts";

/** The longest path by which macOS can reach a socket. Linux allows 4 bytes more. */
const MAX_SOCKET_BYTES = 103;

/**
 * The server that a `tmux` typed in this environment would reach. Jobs compare this path as text, so links are
 * resolved: on a Mac the usual server is under /tmp outside tmux, and under /private/tmp inside.
 */
export function tmuxSocket(env: Env): string {
  const usual = join(env.TMUX_TMPDIR || "/tmp", `tmux-${process.getuid?.()}`, "default");
  const given = resolve(env.BELAY_TMUX_SOCKET || env.TMUX?.replace(/,[^,]*,[^,]*$/, "") || usual);
  const real = realPath(given);
  // A socket deep in a folder can be reached only through a shorter link.
  return Buffer.byteLength(real) <= MAX_SOCKET_BYTES ? real : given;
}
