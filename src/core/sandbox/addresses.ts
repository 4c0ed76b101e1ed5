// Hosts and ports, as settings, files and commands write them.
import { parseEnvFile } from "../audit/secret-files.ts";
import { matchesWildcard } from "../risk/wildcard.ts";

/** `host` is in lower case, and an IPv6 address has its brackets. */
export interface Address {
  host: string;
  port: number;
}

const DEFAULT_PORTS: Readonly<Record<string, number>> = {
  http: 80,
  ws: 80,
  https: 443,
  wss: 443,
  postgres: 5432,
  postgresql: 5432,
  mysql: 3306,
  mariadb: 3306,
  redis: 6379,
  rediss: 6379,
  mongodb: 27017,
  amqp: 5672,
  nats: 4222,
};

const HOST = String.raw`[a-z0-9_][a-z0-9_.-]{0,252}|\[[0-9a-f:.]{2,45}\]`;
const URL_START = new RegExp(
  String.raw`(?<![a-z0-9+])([a-z][a-z0-9+]{0,30}):\/\/(?:[^\s/"']{0,500}@)?(${HOST})(?::(\d{1,5}))?`,
  "gi",
);
const HOST_AND_PORT = new RegExp(String.raw`^(${HOST})(?::(\d{1,5}))?(?:[/?]|$)`, "i");
const HOST_PATTERN = new RegExp(String.raw`^(\*\.)?(${HOST})(:\d{1,5})?$`);
const LOOPBACK = /^(localhost|.+\.localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])$/;

export function isLoopback(host: string): boolean {
  return LOOPBACK.test(host);
}

export function isWebPort(port: number): boolean {
  return port === 80 || port === 443;
}

function addressOf(host: string, port: number | undefined): Address[] {
  return port && port < 65_536 ? [{ host: host.toLowerCase().replace(/\.$/, ""), port }] : [];
}

/** The addresses of all the URLs in a text. */
export function addressesIn(text: string): Address[] {
  return [...text.matchAll(URL_START)].flatMap(([, scheme = "", host = "", port]) => {
    const usual = scheme
      .toLowerCase()
      .split("+")
      .map((part) => (Object.hasOwn(DEFAULT_PORTS, part) ? DEFAULT_PORTS[part] : undefined))
      .find(Boolean);
    return addressOf(host, port ? Number(port) : usual);
  });
}

/** For a word such as `example.com/a` or `localhost:3000`. */
export function bareAddress(word: string, usualPort?: number): Address[] {
  const [, host, port] = HOST_AND_PORT.exec(word) ?? [];
  return host ? addressOf(host, port ? Number(port) : usualPort) : [];
}

/** As the setting `hosts` would list it. A port of this machine is `localhost:PORT`. */
export function formatAddress({ host, port }: Address): string {
  if (isLoopback(host)) return `localhost:${port}`;
  return isWebPort(port) ? host : `${host}:${port}`;
}

export function isHostPattern(text: string): boolean {
  return HOST_PATTERN.test(text);
}

/** Both are written as in the setting `hosts`. A pattern with no port admits every port. */
export function admitsHost(pattern: string, host: string): boolean {
  return matchesWildcard(pattern, host) || matchesWildcard(pattern, host.replace(/:\d+$/, ""));
}

/** These name the project's own server, which the job may want to start itself. */
const OWN_ADDRESS =
  /(^|_)(APP|SITE|BASE|ROOT|PUBLIC|FRONTEND|CLIENT|WEB|NEXTAUTH|AUTH)_UR[LI]$|ORIGIN|REDIRECT|CALLBACK/;

/** The ports of this machine to which the URLs of a `.env` file connect. */
export function portsInEnvFile(text: string): number[] {
  const variables = parseEnvFile(text.replace(/^[^\S\r\n]*#.*/gm, ""));
  const listensOn = variables.filter(({ name }) => name === "PORT").map(({ value }) => Number(value));
  const filled = (value: string): string =>
    value.replace(/\$\{(\w+)\}/g, (all, wanted) => variables.find(({ name }) => name === wanted)?.value ?? all);
  const isOwn = (name: string): boolean => OWN_ADDRESS.test(name) && !/_BASE_UR[LI]$/.test(name);
  const ports = variables
    .filter(({ name }) => !isOwn(name))
    .flatMap(({ value }) => addressesIn(filled(value)))
    .filter(({ host, port }) => isLoopback(host) && !listensOn.includes(port))
    .map(({ port }) => port);
  return [...new Set(ports)];
}
