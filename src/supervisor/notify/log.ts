import type { Tx } from "../../store/tables.ts";
import { formatLine } from "../lanes/log.ts";
import type { Runtime } from "../runtime.ts";

export function logNotify(rt: Runtime, tx: Tx, code: string, fields: Record<string, string | undefined>): void {
  const line = formatLine(rt, code, fields);
  tx.afterCommit(() => rt.log(line, null));
}
