import { type Command, InvalidArgumentError, Option } from "commander";
import { notEmpty, parentCommand, subcommand, withCredential } from "../options.ts";
import { NO_WAIT } from "./jobs.ts";

export function workerCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/worker.ts")> => import("../commands/worker.ts");
  subcommand(belay, "worker", "run this project's queued jobs and schedules", "belay worker --once")
    .option("--once", "exit when every job has ended or needs a person")
    .addOption(new Option(...NO_WAIT).implies({ once: true }))
    .action(async (options) => (await load()).worker(options));

  const serve = subcommand(
    belay,
    "serve",
    "run a worker, the dashboard and the HTTP API",
    "belay serve",
    "belay serve --all",
    "belay serve --url https://belay.example.com",
  )
    .option("--all", "serve every project in the store, from any folder")
    .addOption(portOption().default(7433))
    .option("--host <address>", "the address to listen on", notEmpty, "127.0.0.1")
    .option(
      "--url <url>",
      "the address at which people reach the dashboard, through a proxy or from another device",
      origin,
    );
  withCredential(serve).action(async (options) => (await import("../commands/serve.ts")).serve(options));

  subcommand(belay, "reconcile", "take back the jobs of workers that have died", "belay reconcile").action(
    async (options) => (await load()).reconcileJobs(options),
  );
}

export function portOption(): Option {
  return new Option("--port <number>", "the port to listen on; 0 picks a free port").argParser((text) => {
    if (/^\d{1,5}$/.test(text) && Number(text) < 65_536) return Number(text);
    throw new InvalidArgumentError("It must be a number from 0 to 65535.");
  });
}

function origin(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw new InvalidArgumentError("It must be a scheme, a host and perhaps a port, such as https://belay.example.com.");
}

export function notifyCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/notify.ts")> => import("../commands/notify.ts");
  const notify = parentCommand(
    belay,
    "notify",
    "test notifications, and see which have not arrived",
    "belay notify test",
  );
  subcommand(notify, "test", "send a test notification to every receiver", "belay notify test").action(
    async (options) => (await load()).test(options),
  );
  subcommand(
    notify,
    "list",
    "list the notifications that are waiting, or that Belay gave up on",
    "belay notify list",
  ).action(async (options) => (await load()).list(options));
  subcommand(notify, "send", "deliver the notifications that are due", "belay notify send --all")
    .option("--all", "also send those that are waiting for a retry, or that Belay gave up on")
    .addOption(
      new Option("--linger <project>", "keep sending this project's notifications in the background").hideHelp(),
    )
    .action(async (options) => (await load()).send(options));
}
