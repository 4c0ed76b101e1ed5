import { messageOf } from "../core/errors.ts";
import { saveServerUrl, serverUrl } from "../store/servers.ts";
import type { Site } from "./route.ts";

const PROBE_MS = 5000;

/**
 * Makes notifications link to `url`, and gives a function to call once this server has stopped listening. That hands
 * the links back to the server that had them, if it still answers. If not, they stay, for a restart at this address.
 */
export async function takeLinks({ rt, project: { name }, trouble }: Site, url: string): Promise<() => Promise<void>> {
  const key = { project: name, id: "server" };
  const previous = await rt.store.write(key, async (tx) => {
    const found = await serverUrl(tx, name);
    await saveServerUrl(tx, name, url);
    return found;
  });
  return async () => {
    if (previous === null || previous === url || !(await answers(previous))) return;
    await rt.store
      .write(key, async (tx) => {
        if ((await serverUrl(tx, name)) === url) await saveServerUrl(tx, name, previous);
      })
      .catch((error) => trouble(`Notifications still link to ${url}: ${messageOf(error)}`));
  };
}

async function answers(url: string): Promise<boolean> {
  try {
    const response = await fetch(`${url}/health`, { redirect: "manual", signal: AbortSignal.timeout(PROBE_MS) });
    await response.body?.cancel();
    // A proxy may ask for a login of its own, and answers 502 or the like for a server that is gone.
    return response.status < 500;
  } catch {
    return false;
  }
}
