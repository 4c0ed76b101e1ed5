import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";
import { BelayError, type ErrorCode, messageOf } from "../../core/errors.ts";
import { objectOf } from "../../core/json.ts";
import { type Endpoint, PROOF_HEADER } from "../../host/loopback.ts";
import { type ClaimAnswer, EFFECTS_PATH, type EffectPort } from "../effects/port.ts";
import type { JobService } from "./job-service.ts";

export const JOB_SERVICE_PATH = "/v1/jobs";
/** Answers any holder of the token, which shows that the attempt is still served. */
export const PING_PATH = "/v1/ping";

/** A program that has taken over a port may never answer. */
const PING_TIMEOUT_MS = 10_000;

/** Inside a job, commands go to the process that supervises it, under the job's token. A string is sent as it is. */
export async function askSupervisor(
  { url, token, proof }: Endpoint,
  path: string,
  body: object | string,
  signal?: AbortSignal,
): Promise<unknown> {
  let response: IncomingMessage;
  let answer: unknown;
  try {
    if (!/^http:\/\/127\.0\.0\.1:\d+$/.test(url)) throw new Error("BELAY_URL is no address of Belay's");
    const headers = { authorization: `Bearer ${token}` };
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const sent = request(url + path, { method: "POST", headers, agent: false, signal }).end(text);
    [response] = (await once(sent, "response")) as [IncomingMessage];
    if (proof && response.headers[PROOF_HEADER] !== proof) {
      response.destroy();
      throw new Error("another program has its port");
    }
    answer = await json(response);
    if (response.statusCode !== 200 && !objectOf(answer).code) throw new Error(String(objectOf(answer).error));
  } catch (cause) {
    const fix = "If this shell is not part of a job, unset BELAY_URL and BELAY_TOKEN.";
    throw new BelayError("refused", `The job's supervisor did not accept this: ${messageOf(cause)}. ${fix}`, { cause });
  }
  if (response.statusCode === 200) return answer;
  throw new BelayError(objectOf(answer).code as ErrorCode, String(objectOf(answer).error));
}

export function isServed(endpoint: Endpoint, ping: object = {}): Promise<boolean> {
  return askSupervisor(endpoint, PING_PATH, ping, AbortSignal.timeout(PING_TIMEOUT_MS)).then(
    () => true,
    () => false,
  );
}

export function remoteJobService(endpoint: Endpoint): JobService {
  const ask =
    <Verb extends keyof JobService>(verb: Verb) =>
    (argument: unknown) =>
      askSupervisor(endpoint, JOB_SERVICE_PATH, { verb, argument }) as ReturnType<JobService[Verb]>;
  return {
    submit: ask("submit"),
    show: ask("show"),
    peek: ask("peek"),
    collect: ask("collect"),
    list: ask("list"),
    keys: ask("keys"),
    log: ask("log"),
    diff: ask("diff"),
    cancel: ask("cancel"),
    tell: ask("tell"),
    branches: ask("branches"),
    land: ask("land"),
  };
}

export function remoteEffects(endpoint: Endpoint): EffectPort {
  return {
    claim: (claim) => askSupervisor(endpoint, EFFECTS_PATH, { claim }) as Promise<ClaimAnswer>,
    settle: (settle) => askSupervisor(endpoint, EFFECTS_PATH, { settle }),
  };
}
