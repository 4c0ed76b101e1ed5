import { useRef, useState } from "preact/hooks";
import { asError, SLOW_MS } from "./api.ts";
import { refresh } from "./stream.ts";

const STILL_WAITING = "Belay has not answered yet. This page is still waiting for it.";

export interface Action {
  busy: boolean;
  error: string | null;
  run(work: () => Promise<unknown>): Promise<void>;
}

/** Something that a person asks for. A second press while it runs does nothing. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ busy: false, error: null });
  const running = useRef(false);
  async function run(work: () => Promise<unknown>): Promise<void> {
    if (running.current) return;
    running.current = true;
    setState({ busy: true, error: null });
    const timer = setTimeout(() => setState({ busy: true, error: STILL_WAITING }), SLOW_MS);
    const error = await work().then(
      () => null,
      (thrown) => asError(thrown).message,
    );
    clearTimeout(timer);
    running.current = false;
    setState({ busy: false, error });
    refresh();
  }
  return { ...state, run };
}
