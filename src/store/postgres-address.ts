import { BelayError } from "../core/errors.ts";

const TLS_PARAMETERS = [
  "sslmode",
  "sslrootcert",
  "sslcert",
  "sslkey",
  "sslnegotiation",
  "ssl",
  "uselibpqcompat",
] as const;
/** The only parameters whose values may hold an `@`. */
const PARAMETER_WITH_AT = /^(user|password|host|options|application_name|ssl\w+)=/;

export type TlsParameters = Partial<Record<(typeof TLS_PARAMETERS)[number], string>>;

export interface Address {
  /** For `pg`, without the TLS parameters, to which `pg` gives other meanings than psql does. */
  connectionString: string;
  tls: TlsParameters;
  /** For messages. It has neither the user and password nor any parameter. */
  label: string;
}

/** Throws for an address whose password cannot be told from the rest, since any part of that could be the password. */
export function parseAddress(url: string): Address {
  const [, scheme = "", authority = "", path = "", query = ""] = /^(\w+:\/\/)([^/?]*)([^?]*)\??(.*)$/s.exec(url) ?? [];
  const host = authority.slice(authority.lastIndexOf("@") + 1);
  const parameters = query.split("&").filter(Boolean);
  const hasStrayAt =
    path.includes("@") || parameters.some((each) => each.includes("@") && !PARAMETER_WITH_AT.test(each));
  const label = scheme + host + path;
  if (url.includes("#") || hasStrayAt || !URL.canParse(label) || !isDecodable(authority + path)) {
    throw new BelayError(
      "bad_config",
      "BELAY_DATABASE_URL is not a valid address. Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, and in the password write / as %2F, ? as %3F, # as %23, @ as %40 and % as %25.",
    );
  }
  const isTls = (parameter: string): boolean => TLS_PARAMETERS.some((name) => parameter.startsWith(`${name}=`));
  const others = parameters.filter((each) => !isTls(each)).join("&");
  return {
    connectionString: scheme + authority + path + (others && `?${others}`),
    tls: Object.fromEntries(new URLSearchParams(parameters.filter(isTls).join("&"))),
    label,
  };
}

/** `pg` takes a lone `%` as it is, but fails on escapes that spell no character. */
function isDecodable(text: string): boolean {
  try {
    decodeURIComponent(text.replace(/%(?![0-9a-f]{2})/gi, ""));
    return true;
  } catch {
    return false;
  }
}
