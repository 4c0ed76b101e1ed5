// The variables that lead a job's programs to its proxy, and those that lead that proxy to a company's.
import type { Env } from "../machine.ts";
import type { Address } from "./addresses.ts";

/** Every job has its own loopback, so all can have the same port. */
export const PROXY_PORT = 31280;

const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
const OWN_LOOPBACK = "localhost,127.0.0.1,::1,0.0.0.0";
const JAVA_OPTIONS = ["http", "https"].map(
  (scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${PROXY_PORT}`,
);

/** The tools' own variables are here because a tool's settings file may name a company's proxy, and outranks the others. */
const PROXY_NAMES = `http_proxy https_proxy HTTP_PROXY HTTPS_PROXY npm_config_proxy npm_config_https_proxy
  YARN_HTTP_PROXY YARN_HTTPS_PROXY`.split(/\s+/);

export const PROXY_VARIABLES: Env = {
  ...Object.fromEntries(PROXY_NAMES.map((name) => [name, PROXY_URL])),
  ...{ no_proxy: OWN_LOOPBACK, NO_PROXY: OWN_LOOPBACK, npm_config_noproxy: OWN_LOOPBACK },
  ...{ all_proxy: undefined, ALL_PROXY: undefined },
};

export function proxyVariables(env: Env): Env {
  const withJava = (given: string | undefined, ...more: string[]): string =>
    [given ?? [], JAVA_OPTIONS, more].flat().join(" ");
  return {
    ...PROXY_VARIABLES,
    // Node 22.21 and later then use the proxy for `fetch`.
    NODE_USE_ENV_PROXY: "1",
    MAVEN_OPTS: withJava(env.MAVEN_OPTS, "-Daether.connector.http.useSystemProperties=true"),
    GRADLE_OPTS: withJava(env.GRADLE_OPTS),
  };
}

export function companyProxies(env: Env): URL[] {
  return [80, 443].flatMap((port) => proxyAt(port, env) ?? []);
}

/** The proxy through which this machine reaches an address, if it has one. */
export function companyProxyFor({ host, port }: Address, env: Env): URL | null {
  const exceptions = (env.no_proxy ?? env.NO_PROXY ?? "").toLowerCase().split(/[\s,]+/);
  const isExcepted = (entry: string): boolean => {
    const domain = entry.replace(/^\*?\./, "").replace(new RegExp(`:${port}$`), "");
    return entry === "*" || host === domain || (domain !== "" && host.endsWith(`.${domain}`));
  };
  return exceptions.some(isExcepted) ? null : proxyAt(port, env);
}

function proxyAt(port: number, env: Env): URL | null {
  const names = port === 80 ? ["http_proxy", "all_proxy"] : ["https_proxy", "http_proxy", "all_proxy"];
  const given = names.flatMap((name) => env[name] || env[name.toUpperCase()] || []);
  const urls = given.map((each) => (each.includes("://") ? each : `http://${each}`));
  const url = urls.find((each) => /^https?:/.test(each) && URL.canParse(each));
  return url ? new URL(url) : null;
}
