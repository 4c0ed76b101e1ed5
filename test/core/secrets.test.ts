// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are references in settings, not templates.
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { childPolicy } from "../../src/core/ancestors.ts";
import { KeyLineFilter } from "../../src/core/audit/key-lines.ts";
import { redactPatch } from "../../src/core/audit/patch.ts";
import { redactor, redactRecord, Secrets } from "../../src/core/audit/redact.ts";
import {
  changedKeys,
  hasSecretValues,
  isEnvFile,
  parseEnvFile,
  secretsInFile,
} from "../../src/core/audit/secret-files.ts";
import { secretsInSettings } from "../../src/core/audit/variables.ts";
import { describeCall, labelCall, redactResult, resultOf } from "../../src/core/calls.ts";
import { parseObject } from "../../src/core/json.ts";
import { isTooDeep, MAX_DEPTH, withoutDeepParts } from "../../src/core/json-depth.ts";
import type { Policy } from "../../src/core/policy.ts";
import { hasBrokenReference, resolveReferences } from "../../src/core/references.ts";
import { BUILT_IN_ROLES } from "../../src/core/roles.ts";
import { NO_SPEND } from "../../src/core/spend.ts";
import { clip, clipStart, oneLine } from "../../src/core/text.ts";

const SEEDED = { seed: 15, numRuns: 300 };
const VALUE = "Zq81xLm40Tr7";
const fromFile = (text) => new Secrets(secretsInSettings(parseEnvFile(text)));

describe("a variable of the environment", () => {
  it.each(["DB_PASS", "MYSQL_PWD", "STRIPE_KEY", "SENTRY_DSN", "PGPASSWORD", "npm_config__authToken", "JWT_SECRET_2"])(
    "is secret if it is named %s",
    (name) => expect(redactor({ [name]: VALUE })(`got ${VALUE}.`)).toBe("got [redacted]."),
  );

  it.each([
    ["PWD", `/work/${VALUE}`],
    ["OLDPWD", `/work/${VALUE}`],
    ["PATH", `/opt/${VALUE}/bin`],
    ["SSH_AUTH_SOCK", `/tmp/ssh-${VALUE}/agent.1`],
    ["GIT_AUTHOR_NAME", "Somebody Withalongname"],
    ["GOOGLE_APPLICATION_CREDENTIALS", "/etc/app/account.json"],
    ["USE_AUTH", "enabled"],
    ["SKIP_TOKEN", "true"],
    ["MAX_OUTPUT_TOKENS", "12800000"],
  ])("%s=%s is no secret", (name, value) => {
    expect(redactor({ [name]: value })(`got ${value}`)).toBe(`got ${value}`);
  });

  it.each([
    ["postgres://app:Ab/cd@9#xyz@db/app", "Ab/cd@9#xyz"],
    ["redis://:p%40ssW0rd@cache:6379", "p@ssW0rd"],
    [`jdbc:mysql://db/app?user=app&password=${VALUE}`, VALUE],
    [`Server=db;Password=${VALUE};Encrypt=true`, VALUE],
  ])("gives away the password in %s, whatever its name", (address, password) => {
    expect(redactor({ ADDRESS: address })(`bad login (${password})`)).toBe("bad login ([redacted])");
  });
});

describe("a .env file", () => {
  it.each([
    ["a byte-order mark", `\ufeffA_KEY=${VALUE}\n`, VALUE],
    ["CRLF", `A=1\r\nB=${VALUE}\r\nC=2\r\n`, VALUE],
    ["export, tabs and spaces", `\texport  B = ${VALUE} \n`, VALUE],
    ["quotes and a comment", `B="${VALUE} # kept" # dropped\n`, `${VALUE} # kept`],
    ["an escaped quote", `B="ab\\"${VALUE}"\n`, `ab"${VALUE}`],
    ["a comment", `B=${VALUE} # rotate in May\n`, VALUE],
    ["an unquoted #", "DB_PASS=ab#Zq81xLm\n", "ab#Zq81xLm"],
    ["a name that is set twice", `B=${VALUE}\nB=2\n`, VALUE],
    ["a line that is commented out", `# B=${VALUE}\n`, VALUE],
    ["a line that is no assignment", `use flake\n=\nB=${VALUE}\n`, VALUE],
    ["several lines", `B="first-${VALUE}\r\nsecond-${VALUE}"\n`, `second-${VALUE}`],
    ["a colon", `SMTP_PASS: ${VALUE}\n`, VALUE],
    ["a phrase", "PARTNER=correct-horse-battery\n", "correct-horse-battery"],
  ])("is read with %s", (_, text, secret) => {
    expect(fromFile(text).redactValues(`<${secret}>`)).toBe("<[redacted]>");
  });

  it("keeps its plain settings", () => {
    const text = `PORT=3000\nNODE_ENV=production\nHOST=localhost\nLOG_LEVEL=debug\nAWS_REGION=eu-central-1\nTIMEOUT_MS=30000000
API=https://api.example.com/v1\nSMTP=smtp.example.com:587\nUPLOADS=./var/uploads\nAPP_NAME="My Little Shop 2"\nMODEL=claude-sonnet-4-5\n`;
    expect(fromFile(text).redact(text)).toBe(text);
  });

  it("is told from an example by its name", () => {
    const names = [".env", "api/.env.local", "prod.env", ".envrc", ".env.example", ".env.local.sample", "env.ts"];
    expect(names.filter(isEnvFile)).toEqual([".env", "api/.env.local", "prod.env", ".envrc"]);
  });

  it("has its changes named by key", () => {
    expect(changedKeys("A=1\nB=2\nC=3\n", "A=1\nB=9\n# C=3\nD=4\n")).toEqual({
      added: ["D"],
      changed: ["B"],
      removed: ["C"],
    });
  });
});

describe("a part of a value", () => {
  const account = { type: "service_account", project_id: "shop-prod-2024", private_key_id: "a8f7e6d5c4b3a2918077" };
  const json = JSON.stringify({ ...account, client_secret: "plain words here" });

  it.each([
    { line: `AUTH_HEADER="Bearer ${VALUE}"`, secret: VALUE, ordinary: "Bearer" },
    { line: 'AUTH_HEADER="Authorization: Bearer FAKEdot2222"', secret: "FAKEdot2222", ordinary: "Authorization" },
    { line: `API_KEYS=Fir5tK3yV4lueAb,${VALUE}`, secret: VALUE, ordinary: "API_KEYS" },
    { line: "API_KEYS=primary=FakeOne1111;fallback=FakeTwo2222", secret: "FakeTwo2222", ordinary: "primary fallback" },
    { line: "BASIC_AUTH=operator:Pw7Basic9xQ2", secret: "Pw7Basic9xQ2", ordinary: "operator" },
    { line: "BASIC_AUTH=admin:swordfish", secret: "swordfish", ordinary: "admin" },
    { line: `GCP_SA_KEY='${json}'`, secret: "plain words here", ordinary: "service_account client_secret" },
    { line: `ACCOUNT="${json}"`, secret: account.private_key_id, ordinary: "shop-prod-2024 private_key_id" },
    { line: `OTLP_HEADERS=x-honeycomb-team=${VALUE}`, secret: VALUE, ordinary: "x-honeycomb-team" },
    { line: `RPC=https://mainnet.example.com/v3/${VALUE}`, secret: VALUE, ordinary: "mainnet.example.com" },
  ])("is hidden by itself in $line, unless it is ordinary", ({ line, secret, ordinary }) => {
    expect(fromFile(line).redactValues(`${ordinary} <${secret}>`)).toBe(`${ordinary} <[redacted]>`);
  });

  it("is hidden for a variable of the environment too", () => {
    const redact = redactor({ AUTH_HEADER: `Bearer ${VALUE}`, API_KEYS: "Fir5tK3yV4lueAb,Sec0ndK3yV4lueCd" });
    expect(redact(`Bearer: ${VALUE} Sec0ndK3yV4lueCd`)).toBe("Bearer: [redacted] [redacted]");
  });
});

describe("a value in a .env file", () => {
  it.each([
    ["DEFAULT_VIEW", "UserDashboard"],
    ["START", "UserDashboard"],
    ["PARTITION_KEY", "customer_id"],
    ["ORDER_BY", "customer_created_at"],
    ["STORAGE", "S3Boto3Storage"],
    ["FILES", "storages.backends.S3Boto3Storage"],
    ["HANDLER", "getUserById"],
    ["OFFICE", "America/New_York"],
    ["AUTH_HEADER", "X-Api-Key"],
    ["AUTH_URL", "http://localhost:3000/api/auth"],
    ["LOCAL_MODEL", "deepseek-ai/DeepSeek-R1-Distill-Qwen-32B"],
    ["DB_NAME", "shopdevelopment2024"],
    ["OPENAI_MODEL", "gpt-4o-mini-2024-07-18"],
  ])("%s=%s is left alone", (name, value) => {
    const text = `error: column ${value} does not exist`;
    expect(fromFile(`${name}=${value}`).redact(text)).toBe(text);
  });

  it.each([
    ["STRIPE_KEY", "FAKEdot2222"],
    ["ENCRYPTION_KEY", "UserDashboard"],
    ["MYSQL_PWD", "customer_id"],
    ["PASSPHRASE", "correct horse battery staple"],
    ["DB_PASSWORD_BACKEND", "FAKEdot2222"],
    ["API_KEYS", "open_sesame_please"],
    ["PARTNER", "Summer24"],
    ["PARTITION_KEY", VALUE],
    ["DEFAULT_VIEW", "x8Kq2mZp9w"],
    ["DB_USER", "550e8400-e29b-41d4-a716-446655440000"],
  ])("%s=%s is hidden", (name, value) => {
    expect(fromFile(`${name}=${value}`).redactValues(`<${value}>`)).toBe("<[redacted]>");
  });

  it("is hidden under any name if it was generated", () => {
    const bytes = fc.noBias(fc.uint8Array({ minLength: 24, maxLength: 24 }));
    const encoding = fc.constantFrom<BufferEncoding>("hex", "base64url");
    const name = fc.constantFrom("PARTNER", "DEFAULT_VIEW", "PARTITION_KEY");
    const property = fc.property(bytes, encoding, name, (bytes, encoding, name) => {
      const value = Buffer.from(bytes).toString(encoding);
      expect(fromFile(`${name}=${value}`).redactValues(value)).toBe("[redacted]");
    });
    fc.assert(property, SEEDED);
  });
});

describe("a file of credentials", () => {
  it.each([
    ["prod.tfvars", `ami = "ami-0a1b2c3d4e5f60718"\ndb_password = "${VALUE}" # rotate\n`],
    ["list.tfvars", `zones = ["eu-west-1a"]\napi_tokens = ["${VALUE}"]\n`],
    ["lines.tfvars", `secret_keys = [\r\n  "${VALUE}",\r\n]\r\n`],
    ["map.tfvars", `passwords = {\n  alice = "${VALUE}"\n}\ntags = { team = "platform-eng" }\n`],
    ["heredoc.tfvars", `client_secret = <<-EOT\n  ${VALUE}\n  EOT\nregion = "eu-west-1"\n`],
    ["header.tfvars", `auth_header = "Bearer ${VALUE}"\n`],
    ["prod.tfvars.json", `{"api_tokens":["${VALUE}"]}`],
    [".npmrc", `//localhost:4873/:_authToken=${VALUE}\n`],
    ["credentials.json", `{"expires":1,"refresh":"${VALUE}"}`],
    ["config/secrets.yml", `production:\n  db_pass: ${VALUE}\n`],
    ["gradle.properties", `database=postgres://app:${VALUE}@db/app\n`],
    [".dev.vars.staging", `PARTNER=${VALUE}\n`],
    [".env~", `PARTNER=${VALUE}\n`],
  ])("such as %s gives its secret and nothing else", (path, content) => {
    const found = hasSecretValues(path) ? secretsInFile(path, content) : [];
    expect([...new Set(found)]).toEqual([VALUE]);
  });

  it("gives nothing for a reference to a secret, or for a switch", () => {
    const content = "_authToken=${NPM_TOKEN}\nalways-auth=true\npassword = var.password\nkey: customer_id\n";
    expect(secretsInFile(".npmrc", content)).toEqual([]);
  });
});

it("every lane that a child may run on also hides what its parent's lane hides", () => {
  const policyHiding = (glob: string): Policy => {
    const lane = {
      name: "a",
      foreground: null,
      unsetEnv: [glob],
      sandbox: { mode: "auto", files: null, env: null, network: null },
    };
    const rest = { role: BUILT_IN_ROLES.worker, budget: { limits: {} }, approvals: {}, protect: [] };
    return { ...rest, lane, route: [lane], otherLanes: [lane], peer: lane } as unknown as Policy;
  };
  const both = { unsetEnv: ["OWN", "AWS_*"] };
  expect(childPolicy(policyHiding("OWN"), policyHiding("AWS_*"), NO_SPEND)).toMatchObject({
    lane: both,
    route: [both],
    otherLanes: [both],
    peer: both,
  });
});

describe("a weak password", () => {
  it.each(["postgres", "test", "changeme"])("such as %s is hidden only where it is set", (password) => {
    const { redact } = fromFile(`DB_PASS=${password}`);
    expect(redact(`DB_PASS=${password} npm run ${password}`)).toBe(`DB_PASS=[redacted] npm run ${password}`);
  });

  it("is hidden as a word, and not in a path, a longer word or Belay's own fields", () => {
    const { redact } = new Secrets(["worker", "swordfish"]);
    const paths = "/srv/swordfish/a swordfish.ts swordfish-api swordfishes";
    expect(redact(`${paths}: 'swordfish' is wrong`)).toBe(`${paths}: '[redacted]' is wrong`);
    expect(redactRecord({ role: "worker", text: "worker" }, redact)).toEqual({ role: "worker", text: "[redacted]" });
  });
});

describe("a known secret", () => {
  // Its alphabet is apart from that of the text around it, so that any run of it in a result is a leak.
  const secret = fc.stringMatching(/^Q7[A-Z0-9]{8,60}$/);
  const text = fc.stringMatching(/^[a-z \n.=]{0,600}$/);
  const A_PART = /[A-Z0-9]{4}/;

  it("is left in part by no cut, even one that was made before it was redacted", () => {
    const cuts = fc.constantFrom(clip, clipStart, oneLine);
    const property = fc.property(secret, text, text, cuts, fc.nat(70), (value, before, after, cut, inside) => {
      const maxChars = (cut === clipStart ? after : before).length + inside + 2;
      expect(new Secrets([value]).redact(cut(before + value + after, maxChars))).not.toMatch(A_PART);
    });
    fc.assert(property, SEEDED);
  });

  it("is left in part by no other secret that overlaps it", () => {
    const property = fc.property(secret, secret, secret, (first, shared, last) => {
      expect(new Secrets([first + shared, shared + last]).redact(`a ${first}${shared}${last} b`)).toBe(
        "a [redacted] b",
      );
    });
    fc.assert(property, SEEDED);
  });

  it("is found inside JSON and inside an address", () => {
    const value = 'p"a\\ss/W0rd&';
    const spelled = `${JSON.stringify({ a: value })} ${encodeURIComponent(value)}`;
    expect(new Secrets([value]).redactValues(spelled)).toBe('{"a":"[redacted]"} [redacted]');
  });

  it("is not left in the excerpt that git cuts for a hunk's header", () => {
    const patch = `diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -5 +5 @@ const key = "${VALUE.slice(0, 7)}\n-a\n+b\n`;
    expect(redactPatch(patch, new Secrets([VALUE])).patch).toContain("\n@@ -5 +5 @@\n-a\n+b\n");
  });
});

it("a token that no one has told Belay of is redacted before a call or a result is cut", () => {
  const token = `ghp_${"A1B2C3D4".repeat(4)}`;
  const { redact } = new Secrets();
  for (let length = 80; length < 410; length++) {
    const text = `${"x".repeat(length)} ${token}`;
    const call = labelCall({ tool: "sh", kind: "shell", command: text, paths: [] }, redact);
    const result = redactResult(resultOf(text, { ok: true }), redact);
    expect(JSON.stringify([describeCall(call), result])).not.toContain("ghp_");
  }
});

describe("a private key", () => {
  const body = Array.from({ length: 5 }, (_, line) => `${line}${"Ab3/".repeat(15)}`);
  const key = ["-----BEGIN RSA PRIVATE KEY-----", ...body, "Zm9v==", "-----END RSA PRIVATE KEY-----"];

  it.each(["", "web_1  | "])("is hidden line by line after the prefix %j, and what follows it is not", (prefix) => {
    const filter = new KeyLineFilter();
    const shown = [...key, "next step"].map((line) => filter.pass(prefix + line));
    expect(shown.join("\n")).not.toMatch(/Ab3|Zm9v/);
    expect(shown.at(-1)).toBe(`${prefix}next step`);
  });

  it("that never ends does not swallow the output", () => {
    const filter = new KeyLineFilter();
    expect([key[0], body[0], "2 tests failed"].map((line) => filter.pass(line)).at(-1)).toBe("2 tests failed");
  });

  it("is hidden without its first line", () => {
    expect(redactor({})(`key: ${key.slice(3).join("\n")}\nnext step`)).toBe("key: [redacted]\nnext step");
  });
});

it("an answer keeps the code and the data that only look like secrets", () => {
  const answer = 'interface Login { password: string }\n{"token": "identifier"} npm_config_cache_folder_name';
  expect(new Secrets().redactAnswer(answer)).toBe(answer);
});

it("an approver sees that a second command follows, though the agent has made it look secret", () => {
  const { redactAction } = new Secrets(["main; rm -rf data1"]);
  expect(redactAction("git push origin main; rm -rf data1")).toBe(
    "git push origin [redacted]; [redacted] [redacted] [redacted]",
  );
});

it("a reference is filled in once, and a doubled dollar sign keeps it as text", () => {
  const env = { A: "${B}\n", B: "b" };
  expect(resolveReferences("${A} $${A} $A ${B}${B}", env)).toBe("${B} ${A} $A bb");
  expect(["${A:-x}", "${", "$${A:-x}", "$A", "${A}"].filter(hasBrokenReference)).toEqual(["${A:-x}", "${"]);
});

describe("nested JSON", () => {
  const nested = (levels) => `{"deep":${"[".repeat(levels - 1)}${"]".repeat(levels - 1)},"after":1}`;

  it("is too deep from one level past the limit, and keeps its other fields", () => {
    expect(isTooDeep(parseObject(nested(MAX_DEPTH)))).toBe(false);
    for (const levels of [MAX_DEPTH + 1, 201, 1_000_000]) {
      const value = parseObject(nested(levels));
      expect({ tooDeep: isTooDeep(value), after: value.after }).toEqual({ tooDeep: true, after: 1 });
      expect(JSON.stringify(value).length).toBeLessThan(500);
    }
    expect(parseObject(`{"a":${"[".repeat(1000)}`)).toBeNull();
  });

  it("is unchanged if it is shallow, whatever brackets and escapes its strings hold", () => {
    const strings = fc.array(fc.stringMatching(/^[[{"\\\]]{0,300}$/, { size: "max" }), { maxLength: 8 });
    const property = fc.property(strings, (value) => {
      const json = JSON.stringify({ value, pad: "[".repeat(300) });
      expect(withoutDeepParts(json)).toBe(json);
    });
    fc.assert(property, SEEDED);
  });
});
