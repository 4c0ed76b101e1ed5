import { isIP } from "node:net";
import { HttpError } from "./route.ts";

/**
 * Refuses a name that somebody else has pointed at this machine, and whatever another site's page sends. An address
 * cannot be repointed, so any is a fine Host. `url` is the one other name that the server goes by.
 */
export function refuseForeign(request: Request, url: string): void {
  const host = request.headers.get("host") ?? "";
  const name = URL.canParse(`http://${host}`) ? new URL(`http://${host}`).hostname : "";
  if (name !== "localhost" && name !== new URL(url).hostname && !isIP(name.replace(/^\[|\]$/g, "")))
    throw new HttpError(
      403,
      "foreign_host",
      "This server does not go by that name. Start it with --url to give it one.",
    );
  const origin = request.headers.get("origin");
  const site = request.headers.get("sec-fetch-site") ?? "none";
  // A link in a notification is followed from another site. It opens the page, which holds no data.
  const followsLink = request.method === "GET" && new URL(request.url).pathname === "/";
  const isOwn =
    (origin === null || origin === url || origin === `http://${host}`) && ["none", "same-origin"].includes(site);
  if (!isOwn && !followsLink)
    throw new HttpError(403, "cross_site", "Another site's page may not use this server. Behind a proxy, give --url.");
}
