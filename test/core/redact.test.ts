import { expect, it } from "vitest";
import { redactor } from "../../src/core/audit/redact.ts";

const redact = redactor({ DEPLOY_TOKEN: "plain-looking-value", EDITOR: "some-long-editor" });
// Assembled here, so that no scanner takes this file for a leak.
const filler = "A1b2C3d4".repeat(4);

it.each([
  [`echo sk-ant-api03-${filler}`, "echo [redacted]"],
  [`git clone https://ghp_${filler}@host/x`, "git clone https://[redacted]@host/x"],
  [`id AKIA${"A1".repeat(8)} end`, "id [redacted] end"],
  ["psql postgres://app:hunter2@db/app", "psql postgres://app:[redacted]@db/app"],
  ["curl -H 'Authorization: Bearer abc.def' x", "curl -H 'Authorization: Bearer [redacted]' x"],
  ["curl -u me:hunter2 x", "curl -u me:[redacted] x"],
  ["DB_PASSWORD=hunter22 make", "DB_PASSWORD=[redacted] make"],
  ['{"api_key": "two words"}', '{"api_key": [redacted]}'],
  ["login --password hunter22", "login --password [redacted]"],
  [`-----BEGIN RSA PRIVATE KEY-----\n${filler}\n-----END RSA PRIVATE KEY-----`, "[redacted]"],
  ...[
    "belay_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "npm_",
    "hf_",
    "xoxb-",
    "pypi-",
    "AIza",
    "rk_live_",
  ].map((prefix) => [`use ${prefix}${filler}`, "use [redacted]"]),
  [`use eyJ${filler}.${filler}.${filler}`, "use [redacted]"],
  [`sent Bearer ${filler}`, "sent Bearer [redacted]"],
  ["psql postgres://app:a/b@c@db/app", "psql postgres://app:[redacted]@db/app"],
  ["MYSQL_PWD=hunter2 make", "MYSQL_PWD=[redacted] make"],
  ["password: swordfish", "password: [redacted]"],
  ["{ password: swordfish, port: 1 }", "{ password: [redacted], port: 1 }"],
  ["password: CorrectHorseBattery", "password: [redacted]"],
  ["password: correct.horse.battery", "password: [redacted]"],
  ["{ token: x8Kq2mZp9w; }", "{ token: [redacted]; }"],
  ["password: ab<9xQ2mZp", "password: [redacted]"],
  ["Server=db;Password=SwordFish;", "Server=db;Password=[redacted];"],
  ["login --password string", "login --password [redacted]"],
  ["deploy plain-looking-value", "deploy [redacted]"],
])("hides the secret in %j", (text, expected) => {
  expect(redact(text)).toBe(expected);
});

it.each([
  "some-long-editor a.txt",
  "export TOKEN=$OTHER_TOKEN",
  "grep -rn password src/",
  "token = next_token()",
  "token_budget_per_task: 200000",
  "error TS2322: { token: string; password: string }",
  "Type '{ apiKey: undefined; secret: Uint8Array; password: HashedValue }' is not assignable",
  "login(token: Promise<string>, password: string[]): void",
  "password: Optional[str] = None",
  "password: SecretStr",
  "fn login(password: String, token: Option<String>)",
  "{ password: z.string(), apiKey: process.env.API_KEY }",
  "connect(password=password, token=self.token, secret=read_secret())",
  "SyntaxError: Unexpected token: keyword",
  "password: required",
  "PARTITION_KEY=customer_id npm test",
])("leaves %j alone", (text) => {
  expect(redact(text)).toBe(text);
});
