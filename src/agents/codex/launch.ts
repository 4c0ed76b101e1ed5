import { canonicalJson, sha256 } from "../../core/digest.ts";
import { shellQuote } from "../../core/text.ts";
import type { Launch } from "../agent.ts";
import { eventsIn, type HookMode } from "../hooks.ts";
import { relayCommand } from "../relay.ts";
import { HOOK_TIMEOUT_S } from "../timeouts.ts";
import { halt } from "./replies.ts";
import { ownSandboxFlags } from "./sandbox.ts";
import { HOOK_EVENTS } from "./tools.ts";

export function commandLine({ lane, conversation, sandboxed, ownSandbox, readOnly }: Launch): string[] {
  // `workspace-write` would refuse what Belay has allowed, such as a commit. Inside Belay's, no sandbox is reliable.
  const mode = readOnly && !sandboxed ? "read-only" : "danger-full-access";
  return [
    ...(lane.command ?? ["codex"]),
    "exec",
    ...lane.args,
    ...["--json", "--skip-git-repo-check", "--enable", "hooks", ...hookFlags()],
    // What is typed into a terminal fires no hook. Without one, a command's stdin is closed.
    ...["--disable", "unified_exec_tty"],
    ...(ownSandbox ? ownSandboxFlags(ownSandbox) : ["-s", mode]),
    // An approval would lift Codex's own sandbox. Without one, Belay passes Codex's questions on to a person.
    ...["-c", `approval_policy="${readOnly ? "never" : "on-request"}"`],
    ...(lane.model ? [`--model=${lane.model}`] : []),
    ...(conversation ? ["resume", conversation] : []),
    "-",
  ];
}

/** Codex silently skips a hook whose hash it does not trust. Trusting ours alone leaves unreviewed ones off. */
function hookFlags(): string[] {
  const hooks = eventsIn(HOOK_EVENTS, "launched").map(([event, mode]) => {
    const command = hookCommand(mode);
    const name = event.replace(/\B[A-Z]/g, "_$&").toLowerCase();
    const handler = { type: "command", command, timeout: HOOK_TIMEOUT_S, async: false };
    const hash = sha256(canonicalJson({ event_name: name, hooks: [handler] }));
    return {
      setting: `hooks.${event}=[{hooks=[{type="command",command=${JSON.stringify(command)},timeout=${HOOK_TIMEOUT_S}}]}]`,
      trust: `"/<session-flags>/config.toml:${name}:0:0"={trusted_hash="sha256:${hash}"}`,
    };
  });
  const state = `hooks.state={${hooks.map(({ trust }) => trust).join(",")}}`;
  return [...hooks.map(({ setting }) => setting), state].flatMap((setting) => ["-c", setting]);
}

/**
 * No reply ends a Codex run, so a hook that gets a `halt`, or a gate that gets no answer, also signals its parent. It
 * then lingers, so that Codex is interrupted before it can make another request. The trap keeps a signal from ending
 * the hook with no reply, which would let the call run.
 */
function hookCommand(mode: HookMode): string {
  const silence = mode === "gate" ? halt("Belay did not answer, so this run is over.") : {};
  const script = [
    "trap : TERM INT HUP",
    `reply=$(${relayCommand(mode)}) || reply=${shellQuote(JSON.stringify(silence))}`,
    'printf %s "$reply"',
    `case $reply in '{"decision"'*) ;; *) exit 0;; esac`,
    // An orphaned hook has some other parent, and a Codex without the token is not this run's.
    'parent=$(cat /proc/$PPID/comm 2>/dev/null || ps -o comm= -p "$PPID")',
    'case $parent in *codex*) [ -n "$BELAY_TOKEN" ] && kill "$PPID" && sleep 5;; esac',
    "exit 0",
  ];
  return `exec sh -c ${shellQuote(script.join("; "))}`;
}
