/** Types that both the host's code and the agents' adapters use. */

export type Env = Readonly<Record<string, string | undefined>>;

export interface Exit {
  code: number | null;
  signal: string | null;
}

export type Stream = "stdout" | "stderr";

/** What no agent may inherit. */
export const WITHHELD: Env = { BELAY_DATABASE_URL: undefined, BELAY_CREDENTIAL: undefined };
