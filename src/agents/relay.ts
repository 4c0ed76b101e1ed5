import { join } from "node:path";
import { shellQuote } from "../core/text.ts";

/** The build puts the script beside the bundle. */
function relayFile(): string {
  return join(__dirname, "relay.sh");
}

/** The hook command for a CLI that has no HTTP hooks. `fallback` is its reply to a call when Belay does not answer. */
export function relayCommand(mode: "gate" | "report", fallback?: object): string {
  return ["bash", shellQuote(relayFile()), mode, ...(fallback ? [shellQuote(JSON.stringify(fallback))] : [])].join(" ");
}

/**
 * The command of an installed hook. It runs `belayHook` only when the agent has no supervisor to pass the hook to.
 * `$PPID` is the agent, whose shell runs this. With `-p`, bash reads no start-up file that the environment names.
 */
export function installedRelayCommand(bash: string, belayHook: string): string {
  return `${shellQuote(bash)} -p ${shellQuote(relayFile())} installed "$PPID" ${belayHook}`;
}
