import { messageOf } from "../../core/errors.ts";
import { homeOf } from "../../host/home.ts";
import { detach } from "../../host/processes/detach.ts";
import { belayCommand } from "../../host/self.ts";
import type { Store } from "../../store/store.ts";
import { formatLine } from "../audit/log.ts";
import type { Runtime } from "../runtime.ts";

/** A hook may have inherited the variables of a job that has ended, and a sender needs no approver's credential. */
const NOT_INHERITED = { BELAY_URL: undefined, BELAY_TOKEN: undefined, BELAY_CREDENTIAL: undefined };

/** The function that wakes this process's own sender, by project. The key is the store, because runtimes get copied. */
const ownSenders = new WeakMap<Store, Map<string, () => void>>();

/** Makes `ensureSender` call `wake` instead of starting a process, until the returned function is called. */
export function registerSender({ store }: Runtime, project: string, wake: () => void): () => void {
  const here = ownSenders.get(store) ?? new Map<string, () => void>();
  ownSenders.set(store, here.set(project, wake));
  return () => void here.delete(project);
}

/** Wakes this process's sender, or starts a detached sender. It does not wait, and never throws. */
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
