import { BelayError } from "../../core/errors.ts";
import { formatDuration, plural } from "../../core/text.ts";
import {
  type DeliveryRecord,
  listNotifications,
  type NotificationRecord,
  sendNow,
  testReceivers,
} from "../../supervisor/notify/outbox.ts";
import { runDetachedSender } from "../../supervisor/notify/run-sender.ts";
import { configFor, inProject, refuseInsideJob } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { out, print, printJson, safe, table } from "../view/terminal.ts";

export function test({ json }: JsonOption): Promise<void> {
  return inProject(async (rt, { name, root }) => {
    const { notify } = await configFor(root);
    if (notify.length === 0)
      throw new BelayError("bad_config", "There is no receiver to test. Add one under `notify` in belay.yaml.");
    const deliveries = await testReceivers(rt, name, notify);
    if (!deliveries.every(({ ok }) => ok)) process.exitCode = EXIT.failed;
    if (json) printJson({ deliveries });
    else print(deliveryTable(deliveries));
  });
}

export function list({ json }: JsonOption): Promise<void> {
  return inProject(async (rt, { name }) => {
    const notifications = await listNotifications(rt, name);
    if (json) return printJson({ notifications });
    const rows = notifications.flatMap((each) => rowsOf(each, rt.clock.nowMs()));
    print(table(rows) || "No notification is waiting, and none was given up.");
  });
}

export async function send(options: JsonOption & { all?: boolean; linger?: string }): Promise<void> {
  if (options.linger !== undefined) {
    await refuseInsideJob();
    // It may stay for a day, and must not keep the project's disk in use.
    process.chdir("/");
    return runDetachedSender(process.env, options.linger);
  }
  return inProject(async (rt, { name }) => {
    const deliveries = await sendNow(rt, name, options.all === true);
    const undelivered = (await listNotifications(rt, name)).length;
    if (!deliveries.every(({ ok }) => ok)) process.exitCode = EXIT.failed;
    if (options.json) return printJson({ deliveries, undelivered });
    print(deliveryTable(deliveries) || "Nothing was sent.");
    if (undelivered > 0) print(`\`belay notify list\` shows ${plural(undelivered, "undelivered notification")}.`);
  });
}

function deliveryTable(deliveries: readonly DeliveryRecord[]): string {
  return table(
    deliveries.map(({ ok, receiver, title, error }) => [
      ok ? out.green("sent") : out.red("fail"),
      safe(receiver),
      safe(error ?? title),
    ]),
  );
}

function rowsOf({ state, receiver, title, tries, error, next_try_at }: NotificationRecord, nowMs: number): string[][] {
  const waitMs = next_try_at === null ? null : Date.parse(next_try_at) - nowMs;
  const next = waitMs === null ? "given up" : waitMs > 0 ? `next in ${formatDuration(waitMs)}` : "due now";
  const history = [error, tries > 0 && `tried ${plural(tries, "time")}`, next].filter(Boolean).join("; ");
  return [
    [state === "failed" ? out.red(state) : out.yellow(state), safe(receiver), safe(title)],
    ["", "", out.dim(safe(history))],
  ];
}
