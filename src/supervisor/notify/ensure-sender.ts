import { messageOf } from "../../core/errors.ts";
import { homeOf } from "../../host/home.ts";
import { detach } from "../../host/processes/detach.ts";
import { belayCommand } from "../../host/self.ts";
import type { Store } from "../../store/store.ts";
import { formatLine } from "../audit/log.ts";
import type { Runtime } from "../runtime.ts";

/** A hook may have been handed a stale job's variables, and a courier has no use for an approver's rights. */
const NOT_INHERITED = { BELAY_URL: undefined, BELAY_TOKEN: undefined, BELAY_CREDENTIAL: undefined };

/** How to wake the courier that a worker in this process runs, by project. A runtime is copied, but its store is not. */
const ownSenders = new WeakMap<Store, Map<string, () => void>>();

/** Until the returned function is called, `wake` stands in for starting a process. */
export function registerSender({ store }: Runtime, project: string, wake: () => void): () => void {
  const here = ownSenders.get(store) ?? new Map<string, () => void>();
  ownSenders.set(store, here.set(project, wake));
  return () => void here.delete(project);
}

/** Sees to it that a courier looks at the outbox soon. It waits for nothing, and never throws. */
export function ensureSender(rt: Runtime, project: string): void {
  const wake = ownSenders.get(rt.store)?.get(project);
  if (wake) wake();
  else
    detach(
      belayCommand("notify", "send", `--linger=${project}`),
      { ...rt.env, ...NOT_INHERITED, BELAY_HOME: homeOf(rt.env) },
      (error) =>
        rt.log(formatLine(rt, "NOTIFY_WAITING", { why: messageOf(error), fix: "belay notify send", project }), null),
    );
}
