import type { Observation, Session } from "../../agents/agent.ts";
import { KeyLineFilter } from "../../core/audit/key-lines.ts";
import type { Secrets } from "../../core/audit/redact.ts";
import type { Stream } from "../../core/machine.ts";

/** Gives the function that takes each line of an agent's output to its adapter, before anything has cut it. */
export function outputReader(session: Session, secrets: Secrets): (line: string, stream: Stream) => Observation[] {
  const keys = { stdout: new KeyLineFilter(), stderr: new KeyLineFilter() };
  return (line, stream) => {
    // An adapter keeps only the end of stderr.
    if (stream === "stderr") return session.line(secrets.redactAnswer(keys.stderr.pass(line)), stream);
    // Stdout may be a protocol, or an answer that is yet to be verified, so the adapter must get it unchanged.
    return session
      .line(line, stream)
      .map((each) => (each.type === "output" ? { ...each, text: keys.stdout.pass(each.text) } : each));
  };
}
