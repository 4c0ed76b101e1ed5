import { expect } from "vitest";
import { configOf } from "../../src/supervisor/config.ts";
import { registerSender } from "../../src/supervisor/notify/ensure-sender.ts";
import { notify } from "../../src/supervisor/notify/notify.ts";
import { listNotifications, sendNow } from "../../src/supervisor/notify/outbox.ts";
import { service } from "./library.ts";
import { makeProject } from "./project.ts";
import { supervisorOf } from "./supervisor.ts";

const ALL = ["approval", "handoff", "trip", "finished"];
export const KEY = "the key that signs the tests";
export const SIGNING = `whsec_${btoa(KEY)}`;
export const NEVER = new Promise(() => {});
export const webhook = ({ url }, on = ALL) => ({ webhook: url, secret: "${SIGNING}", on });
export const projectOf = (receivers, { env = {}, ...config } = {}) =>
  makeProject({
    config: { sandbox: "off", snapshots: { enabled: false }, notify: receivers, ...config },
    env: { SIGNING, ...env },
  });

/** Answers with each of `answers` in turn, and then with 200. */
export async function receiver(...answers) {
  const got = [];
  const { url } = await service((request, body) => {
    const each = { path: request.url, headers: request.headers, body, json: JSON.parse(body), isOpen: true };
    request.socket.on("close", () => (each.isOpen = false));
    got.push(each);
    return answers.shift();
  });
  return {
    url,
    got,
    types: () => got.map(({ json }) => json.type),
    has: (count) => expect.poll(() => got.length).toBe(count),
  };
}

/** The supervisor on a clock of the test's, with a sender that runs only when it is told to. */
export async function inProcess(project) {
  const supervisor = await supervisorOf(project);
  const { rt } = supervisor;
  registerSender(rt, project.dir, () => {});
  const write = (work) => rt.store.write({ project: project.dir, id: "test" }, work);
  const post = (tx, context) =>
    notify(rt, tx, project.dir, configOf(project.dir, process.env).notify, { type: "escalated", context, error: null });
  return {
    ...supervisor,
    write,
    post,
    escalate: (context = "deploy") => write((tx) => post(tx, context)),
    send: (all = false) => sendNow(rt, project.dir, all),
    list: () => listNotifications(rt, project.dir),
  };
}
