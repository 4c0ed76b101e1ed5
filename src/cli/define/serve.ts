import { type Command, InvalidArgumentError, Option } from "commander";
import { commandGroup, notEmpty, subcommand, withCredential } from "../options.ts";

export function serveCommands(belay: Command): void {
  const serve = subcommand(
    belay,
    "serve",
    "run a worker, the dashboard and the HTTP API",
    "belay serve",
    "belay serve --url https://belay.example.com",
  )
    .addOption(portOption().default(7433))
    .option("--host <address>", "the address to listen on", notEmpty, "127.0.0.1")
    .option("--url <url>", "where people reach it, behind a proxy or from another device", origin);
  withCredential(serve).action(async (options) => (await import("../commands/serve.ts")).serve(options));
  subcommand(belay, "demo", "watch Belay stop a looping agent; needs no key", "belay demo", "belay demo --serve")
    .option("--serve", "run a night of scripted jobs, and show them in the dashboard")
    .addOption(portOption().implies({ serve: true }))
    .action(async (options) => (await import("../commands/demo.ts")).demo(options));
}

function portOption(): Option {
  return new Option("--port <number>", "0 takes a free one").argParser((text) => {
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
  const notify = commandGroup(
    belay,
    "notify",
    "test the receivers of notifications, and see what has not reached them",
    "belay notify test",
  );
  subcommand(notify, "test", "send a test to every receiver now", "belay notify test").action(async (options) =>
    (await load()).test(options),
  );
  subcommand(notify, "list", "show notifications that wait or were given up", "belay notify list").action(
    async (options) => (await load()).list(options),
  );
  subcommand(notify, "send", "deliver the notifications that are due", "belay notify send --all")
    .option("--all", "also those that wait for a retry, and those that were given up")
    .addOption(new Option("--linger <project>", "be this project's detached courier").hideHelp())
    .action(async (options) => (await load()).send(options));
}
