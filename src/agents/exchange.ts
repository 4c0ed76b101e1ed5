import type { AgentEvent, Call } from "../core/events.ts";
import type { GuardResponse } from "../core/guard-response.ts";

export type Observation = AgentEvent | { type: "output"; text: string } | { type: "conversation"; id: string };

/** One hook, translated for the guard. */
export interface Exchange {
  observations: Observation[];
  asks?: {
    call: Call;
    /** How long the agent is sure to wait for the answer. */
    patienceMs: number;
    /**
     * Set if Belay has already allowed the call, but the agent's own settings want a person to approve it. It says why.
     */
    reserved?: string;
    /** The CLI can put this call to its user in a dialog. */
    hasDialog?: boolean;
  };
  /** Set when the commands that run in the background have changed, and only hooks show that. It lists them all. */
  backgroundCommands?: readonly string[] | undefined;
  /** What follows from Belay's response and will not be reported by the agent, such as the result of a denied call. */
  consequences?(response: GuardResponse): Observation[];
  /** Whether the text of this reply is sure to reach the main agent's model, and so can carry a message. */
  reachesModel?: ((response: GuardResponse) => boolean) | undefined;
  reply(response: GuardResponse): unknown;
}
