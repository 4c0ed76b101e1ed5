import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";
import { BelayError, messageOf } from "../../core/errors.ts";
import { objectOf } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";

/** Inside a job, commands go to the process that supervises it, under the job's token. */
export async function askSupervisor(env: Env, path: string, body: object): Promise<unknown> {
  const headers = { authorization: `Bearer ${env.BELAY_TOKEN}` };
  try {
    if (!/^http:\/\/127\.0\.0\.1:\d+$/.test(env.BELAY_URL ?? "")) throw new Error("BELAY_URL is no address of Belay's");
    const sent = request(`${env.BELAY_URL}${path}`, { method: "POST", headers, agent: false }).end(
      JSON.stringify(body),
    );
    const [response] = (await once(sent, "response")) as [IncomingMessage];
    const answer = await json(response);
    if (response.statusCode !== 200) throw new Error(String(objectOf(answer).error));
    return answer;
  } catch (cause) {
    const fix = "If this shell is not part of a job, unset BELAY_URL and BELAY_TOKEN.";
    throw new BelayError("refused", `The job's supervisor did not accept this: ${messageOf(cause)}. ${fix}`, { cause });
  }
}
