import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { classify, FAILURE_CLASSES, type FailureClass, type FailureReport } from "../../src/core/failures/classify.ts";
import { reportOfThrown } from "../../src/core/failures/thrown.ts";

/** A Friday. */
const NOW = { ms: Date.parse("2026-12-25T12:00:00Z"), timeZone: "UTC" };
const HOUR_S = 3600;
const DAY_S = 24 * HOUR_S;

/** Model-labelled. A message that names a time carries no delay, since that depends on the clock. */
const RECORDED: { text: string; class: FailureClass; retry_after_s?: number }[] = readFileSync(
  new URL("../fixtures/errors.jsonl", import.meta.url),
  "utf8",
)
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

describe("recorded messages", () => {
  const untilReset = [
    { time: "4:30pm (Asia/Seoul)", delayS: 19.5 * HOUR_S },
    { time: "|1798203600", delayS: HOUR_S },
    { time: "Dec 28th, 2026 3:05 PM", delayS: 3 * DAY_S + 3 * HOUR_S + 300 },
  ];

  it.each(RECORDED)("$class: $text", ({ text, class: expected, retry_after_s }) => {
    const retryAfterS = retry_after_s ?? untilReset.find(({ time }) => text.includes(time))?.delayS ?? null;
    expect(classify({ text }, NOW)).toEqual({ class: expected, retryAfterS });
  });
});

/** Put together from the phrases in Claude Code 2.1.358. It reports them with the status and code of a rate limit. */
describe("Claude Code's messages about an allowance", () => {
  const asRateLimit = (text: string): FailureReport => ({ text, status: 429, code: "rate_limit", source: "provider" });

  it.each([
    "You've reached your Fable limit for this week. Switch models?",
    "You’ve reached your Fable 5.2 limit.",
    "You've used your included Fable usage for this week. Continuing on Fable requires usage credits.",
    "You've used your included Fable usage for this week.",
    "You've hit your channel's monthly spend limit.",
    "You've hit your channel's monthly usage limit",
    "You've hit your org's monthly spend limit · ask your admin to raise it",
    "You've hit your org's monthly usage limit",
    "You've hit your individual spend limit · contact your admin to increase it",
    "You've hit your monthly spend limit · /usage-credits to raise it",
    "You've hit your fast limit",
    "Fable limit reached",
    "Fast mode disabled · usage credit limit reached",
    "Fable 5 requires usage credits. Switch models to continue.",
    "Fable needs usage credits. See Usage in Settings",
    "You're out of usage credits. /model to switch models.",
    "Your org is out of usage · add funds to continue",
    "Your seat type doesn't include usage credits",
    "Your seat type doesn't include extra usage.",
    "Your usage allocation has been disabled by your admin",
    "Your group's usage limit is set to $0",
    "Your organization's usage credit cap is reached for this period. Contact your admin to raise it.",
    "Your organization's usage credits are capped or used up right now.",
    "This request exceeds your group's budget.",
    "This service is disabled for your org",
  ])("%s", (text) => {
    expect(classify(asRateLimit(text), NOW)).toEqual({ class: "quota_exhausted", retryAfterS: null });
    expect(classify({ text }, NOW).class).toBe("quota_exhausted");
  });

  it.each([
    { text: "You've reached your Fable limit for this week. It resets Dec 28, 3pm (UTC).", hours: 75 },
    { text: "You've used your included Fable usage for this week · resets Mon 12:00am", hours: 60 },
    { text: "You've hit your channel's monthly spend limit · this limit resets Jan 1 at 12am (UTC)", hours: 156 },
    { text: "You've hit your monthly spend limit · your session limit resets 11pm (Asia/Seoul)", hours: 2 },
    { text: "This request exceeds your group's budget. Try again after it resets on Jan 1.", hours: 156 },
  ])("$text gives its reset time", ({ text, hours }) => {
    expect(classify(asRateLimit(text), NOW)).toEqual({ class: "quota_exhausted", retryAfterS: hours * HOUR_S });
  });

  it.each([
    "Server is temporarily limiting requests (not your usage limit)",
    "You've reached your organization's rate limit",
    "You've reached your concurrent request limit",
    "You've reached your token limit of 30,000 tokens per minute",
  ])("%s is still a rate limit", (text) => {
    expect(classify(asRateLimit(text), NOW).class).toBe("rate_limit");
  });
});

describe("structured fields", () => {
  it.each<[FailureReport, FailureClass]>([
    [{ text: "Request timed out", status: 429 }, "rate_limit"],
    [{ text: "Rate limit reached", status: 401 }, "auth"],
    [{ text: "HTTP 429", status: 529 }, "overloaded"],
    [{ text: "Rate limit reached per min", status: 429, code: "insufficient_quota" }, "quota_exhausted"],
    [{ text: "", status: 429, code: "MODEL_CAPACITY_EXHAUSTED" }, "overloaded"],
    [{ text: "You've hit your weekly limit", status: 429, code: "rate_limit" }, "quota_exhausted"],
    [{ text: "prompt is too long", status: 400, code: "invalid_request_error" }, "context_overflow"],
    [{ text: "OAuth token revoked", status: 403 }, "auth"],
    [{ text: "", code: "ContextWindowExceeded" }, "context_overflow"],
    [{ text: "", code: "40P01" }, "db_error"],
    [{ text: "", code: "EACCES", source: "tool" }, "permission"],
    [{ text: "Too Many Requests", status: 429, source: "tool" }, "tool_error"],
    [{ text: "read ECONNRESET", source: "provider" }, "overloaded"],
    [{ text: "read ECONNRESET" }, "unknown"],
    [{ text: "Exit code 1\nAPI Error: 529", source: "provider" }, "overloaded"],
    [{ text: "", source: "tool" }, "tool_error"],
    [{ text: "" }, "unknown"],
  ])("%j is %s", (report, expected) => {
    expect(classify(report, NOW).class).toBe(expected);
  });

  it("prefers a passed delay, unless it is not a number", () => {
    const text = "Try again in 9s";
    expect(classify({ text, retryAfterS: 0 }, NOW).retryAfterS).toBe(0);
    expect(classify({ text, retryAfterS: Number.NaN }, NOW).retryAfterS).toBe(9);
  });

  it("takes no delay from a tool's output", () => {
    expect(classify({ text: "Retry-After: 45", source: "tool" }, NOW).retryAfterS).toBeNull();
  });
});

describe("delays", () => {
  it.each<[string, number | null]>([
    ["Retry-After: Fri, 25 Dec 2026 12:02:00 GMT", 120],
    ["retry-after: 2\nretry-after-ms: 1500", 1.5],
    ["Retry-After: 45\nDate: Fri, 25 Dec 2026 12:00:00 GMT", 45],
    ["try again in 1m30s", 90],
    ["try again in 250ms", 0.25],
    ["try again\n  in 1 hour, 2 minutes and 3 seconds", 3723],
    ["try again in less than a minute", 60],
    ["try again in \u001b[1m20s\u001b[0m", 20],
    ['retryDelay: "34s"', 34],
    ["retry_delay {\n  seconds: 17\n}", 17],
    ['{"resets_at":1798203600}', HOUR_S],
    ['{"resets_in_seconds":600}', 600],
    ["x-ratelimit-reset-tokens: 6m0s", 360],
    ['"X-RateLimit-Reset":"1798203600000"', HOUR_S],
    ["resets at 2026-12-25T22:00:00.500+09:00", HOUR_S + 0.5],
    ["resets 12am", 12 * HOUR_S],
    ["resets at 14:30", 2.5 * HOUR_S],
    ["resets 6pm (Asia/Kolkata)", 0.5 * HOUR_S],
    ["resets 5am PST", HOUR_S],
    ["resets tomorrow at 9am", 21 * HOUR_S],
    ["resets Dec 28, 3pm", 3 * DAY_S + 3 * HOUR_S],
    ["resets Jan 2 at 12pm", 8 * DAY_S],
    ["resets Mon 12:00am", 2.5 * DAY_S],
    ["resets Friday at 11am", 7 * DAY_S - HOUR_S],
    ["resets Dec 24, 3pm", 0],
    ["resets at 2020-01-01T00:00:00Z", 0],
    ["resets 3pm (Mars/Olympus)", null],
    ["resets monthly", null],
    ["timed out after 2m", null],
    ["connection reset after 30s", null],
    ["giving up on retry after 3 attempts", null],
    ["try again in a few moments", null],
  ])("%j gives %s", (text, expected) => {
    expect(classify({ text }, NOW).retryAfterS).toBe(expected);
  });

  it.each([
    ["across a short night", "2026-03-08T05:00:00Z", "9am", 8 * HOUR_S],
    ["across a long night", "2026-11-01T04:00:00Z", "9am", 10 * HOUR_S],
    ["in the skipped hour", "2026-03-08T05:00:00Z", "2:30am", 2.5 * HOUR_S],
    ["before the repeated hour", "2026-11-01T04:00:00Z", "1:30am", 1.5 * HOUR_S],
    ["within the repeated hour", "2026-11-01T06:00:00Z", "1:30am", 0.5 * HOUR_S],
    ["in its own minute", "2026-12-25T21:30:20Z", "4:30pm", 0],
    ["just before the new year", "2027-01-01T17:00:00Z", "Dec 31, 3pm", 0],
  ])("reads a local time %s", (_when, at, time, expected) => {
    const now = { ms: Date.parse(at), timeZone: "America/New_York" };
    expect(classify({ text: `resets ${time}` }, now).retryAfterS).toBe(expected);
  });
});

describe("any input", () => {
  it("reads the head and the tail of a long text, and not its middle", () => {
    const noise = "compiling\n".repeat(500_000);
    const texts = [
      `Prompt is too long\n${noise}`,
      `${noise}Prompt is too long`,
      `${noise}Prompt is too long\n${noise}`,
    ];
    expect(texts.map((text) => classify({ text }, NOW).class)).toEqual([
      "context_overflow",
      "context_overflow",
      "unknown",
    ]);
  });

  it("gives a class and a usable delay, and no provider's state from a tool", () => {
    const cue = fc.constantFrom("resets ", "Retry-After: ", "try again in ", "limit reached|");
    const value = fc.oneof(
      fc.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d( \(Asia\/Seoul\)|[+-]\d{4})?$/),
      fc.stringMatching(/^(Feb \d\d, )?-?\d{1,14}(pm|ms| days)?$/),
    );
    const piece = fc.oneof(
      fc.string({ unit: "binary" }),
      fc.constantFrom(...RECORDED.map(({ text }) => text)),
      fc.tuple(cue, value).map((parts) => parts.join("")),
    );
    const reports = fc.record(
      {
        text: fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join("\n")),
        source: fc.constantFrom("provider", "tool"),
        status: fc.oneof(fc.constantFrom(401, 402, 403, 413, 429, 529), fc.double()),
        code: fc.oneof(fc.constantFrom("insufficient_quota", "overloaded_error", "EACCES"), fc.string()),
        retryAfterS: fc.double(),
      },
      { requiredKeys: ["text"] },
    );
    const zones = fc.constantFrom("UTC", "Australia/Lord_Howe", "Africa/Monrovia", "nowhere");
    const providerStates = ["rate_limit", "overloaded", "quota_exhausted", "context_overflow", "auth"];

    fc.assert(
      fc.property(reports, zones, (report, timeZone) => {
        const { class: found, retryAfterS } = classify(report, { ...NOW, timeZone });
        expect(FAILURE_CLASSES).toContain(found);
        expect(retryAfterS === null || (Number.isFinite(retryAfterS) && retryAfterS >= 0)).toBe(true);
        if (report.source === "tool") expect(providerStates).not.toContain(found);
      }),
      { seed: 429, numRuns: 3000 },
    );
  });
});

/** Model-labelled, in the wording of real agents, SDKs, drivers and shells. A number is the stated delay. */
const MESSAGES: Record<FailureClass, (string | [text: string, delayS: number])[]> = {
  quota_exhausted: [
    ["5-hour limit reached ∙ resets 3pm", 3 * HOUR_S],
    ["You're out of extra usage · resets Dec 26 at 1pm (Europe/Madrid)", DAY_S],
    ["Claude usage limit reached. Your limit will reset at 9am (America/New_York).", 2 * HOUR_S],
    [
      "400 You have reached your specified workspace API usage limits. You will regain access on 2027-01-01 at 00:00 UTC.",
      6.5 * DAY_S,
    ],
    "Error code: 429 - {'error': {'message': 'You exceeded your current quota, please check your plan.', 'code': 'insufficient_quota'}}",
    ["[API Error: You have exhausted your capacity on this model. Your quota will reset after 8h44m7s.]", 31_447],
    "429 Quota exceeded for quota metric 'Gemini 2.5 Pro Requests' and limit 'Requests per day per user per tier'",
    "Your workspace is out of credits. Add credits to continue.",
    "This request requires more credits, or fewer max_tokens. You requested up to 32000 tokens, but can only afford 0.",
    "Rate limit exceeded: free-models-per-day. Add 10 credits to unlock 1000 free model requests per day",
    "To use Codex with your ChatGPT plan, upgrade to Plus: https://example.com/explore/plus.",
    "Your account is not active, please check your billing details on our website.",
    "Weekly limit reached · contact an admin to increase it",
    "Error 402: Insufficient Balance",
    "Usage limit reached for all Pro models.",
  ],
  rate_limit: [
    "API Error: Request rejected (429)",
    "exceeded retry limit, last status: 429 Too Many Requests",
    "This request would exceed the rate limit for your organization of 30,000 input tokens per minute. Reduce the prompt length.",
    "An error occurred (ThrottlingException) when calling the Converse operation: Too many tokens, please wait before trying again.",
    [
      "Requests to the ChatCompletions_Create Operation have exceeded token rate limit of your S0 pricing tier. Please retry after 52 seconds.",
      52,
    ],
    [
      String.raw`{"error":{"message":"{\n \"code\": 429, \"message\": \"You exceeded your current quota\", \"quotaId\": \"GenerateRequestsPerMinutePerProject\", \"retryDelay\": \"34s\"}"}}`,
      34,
    ],
    "Error code: 413 - {'error': {'message': 'Request too large for model on tokens per minute (TPM): Limit 6000', 'code': 'rate_limit_exceeded'}}",
    "qwen/qwen3-coder:free is temporarily rate-limited upstream. Please retry shortly.",
    ["You have exhausted your capacity on this model. Your quota will reset after 5s.. Retrying after 6173ms...", 5],
    "Number of concurrent connections has exceeded your rate limit.",
    ["You are sending requests too quickly. Please wait 20 seconds before retrying.", 20],
    "AI_RetryError: Failed after 3 attempts. Last error: Rate limit",
    "429 RESOURCE_EXHAUSTED. Resource has been exhausted (e.g. check quota). Request a quota increase if this error persists.",
    "API Error: 429 Too many tokens, slow down. To increase your limits, request a quota increase",
    "Request failed with status code 429",
    "Error: 429 you are over your allotted quota for now, slow down (requests/min)",
  ],
  overloaded: [
    "API Error: Repeated 529 Overloaded errors",
    "We’re currently experiencing high demand, which may cause temporary errors.",
    'API Error: 500 {"type":"error","error":{"type":"api_error","message":"Internal server error"}}',
    "[GoogleGenerativeAI Error]: Error fetching from https://example.com/v1: [503 Service Unavailable] The model is overloaded.",
    "Error code: 429 - {'error': {'message': 'The engine is currently overloaded, please try again later'}}",
    "ServiceUnavailableException: Bedrock is unable to process your request.",
    "Opus is experiencing high load, please use /model to switch to Sonnet",
    "API Error: Connection error.",
    "Service tier capacity exceeded for this model.",
    "unexpected status 502 Bad Gateway: <html>cloudflare</html>",
    "upstream connect error or disconnect/reset before headers. reset reason: overflow (HTTP 503)",
    "Anthropic's API is temporarily overloaded",
    "The server is currently unable to handle the request due to a temporary overload",
  ],
  auth: [
    "Invalid API key · Fix external API key",
    "unexpected status 401 Unauthorized: Missing bearer or basic authentication in header",
    "Your access token could not be refreshed because your refresh token was already used.",
    "Incorrect API key provided: sk-EXAMPLE. You can find your API key at https://example.com/account/api-keys.",
    "403 The security token included in the request is expired",
    "Please set an Auth method in your /home/user/.gemini/settings.json or specify GEMINI_API_KEY",
    "Missing environment variable: `OPENAI_API_KEY`.",
    "Access denied due to invalid subscription key or wrong API endpoint.",
    "AI_LoadAPIKeyError: Anthropic API key is missing. Pass it using the 'apiKey' parameter.",
    "Your session has expired. Please run codex login.",
    "Error: 401 User not found.",
    "Bad credentials",
    "google.auth.exceptions.RefreshError: Reauthentication is needed.",
  ],
  context_overflow: [
    'API Error: 400 {"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 204291 tokens > 200000 maximum"}}',
    "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000",
    "This model's maximum context length is 128000 tokens. However, your messages resulted in 130429 tokens.",
    "stream disconnected before completion: Your input exceeds the context window of this model.",
    "ValidationException: Input is too long for requested model.",
    "Error during compaction: Error: Conversation too long. Press esc twice to go up a few messages.",
    "Sending this message (90210 tokens) might exceed the remaining context window limit (4011 tokens).",
    "Your request exceeded model token limit: 262144",
    "Context limit reached · /compact or /clear to continue",
    "the request exceeds the available context size, try increasing it",
    "Input tokens exceed the configured limit of 272000 tokens.",
  ],
  timeout: [
    "openai.APITimeoutError: Request timed out.",
    'Post "https://example.com/v1": context deadline exceeded (Client.Timeout exceeded while awaiting headers)',
    "stream disconnected before completion: idle timeout waiting for SSE",
    "AxiosError: timeout of 5000ms exceeded",
    "curl: (28) Operation timed out after 30001 milliseconds with 0 bytes received",
    "Command was automatically cancelled because it exceeded the timeout of 5.0 minutes without output.",
    "<html><title>504 Gateway Time-out</title></html>",
    "MCP error -32001: Request timed out",
    "Error: Timeout - Async callback was not invoked within the 5000 ms timeout",
    "subprocess.TimeoutExpired: Command 'pytest' timed out after 60 seconds",
    "Exit code 124",
    "Timeout waiting for response from peer",
  ],
  permission: [
    "Exit code 126\nbash: ./deploy.sh: Permission denied",
    "git@example.com: Permission denied (publickey).",
    "PermissionError: [Errno 1] Operation not permitted: '/usr/lib/rate limit'",
    "Claude requested permissions to write to /etc/hosts, but you haven't granted it yet.",
    'Tool execution for "Shell" denied by policy.',
    "patch rejected: writing outside of the project; rejected by user approval settings",
    "ERROR: permission denied for table users (SQLSTATE 42501)",
    "The user doesn't want to proceed with this tool use. The tool use was rejected.",
    'Path not in workspace: Attempted path "/etc" resolves outside the allowed workspace directories',
    "Access is denied.",
    "EPERM: operation not permitted, unlink 'a.lock'",
    "remote: Write access to repository not granted.\nfatal: unable to access 'https://example.com/r.git/': The requested URL returned error: 403",
    "PreToolUse:Bash hook error: Blocked: rm is not allowed",
  ],
  db_error: [
    'error: duplicate key value violates unique constraint "api_keys_pkey"',
    "ERROR 1205 (HY000): Lock wait timeout exceeded; try restarting transaction",
    "ERROR: canceling statement due to statement timeout",
    'FATAL: password authentication failed for user "app"',
    'sqlite3.OperationalError: near "FORM": syntax error',
    "Error: P1001: Can't reach database server at `localhost:5432`",
    "MongoServerSelectionError: Server selection timed out after 30000 ms",
    "FATAL: sorry, too many clients already",
    "Unknown column 'quota' in 'field list'",
    "Error: connect ECONNREFUSED 127.0.0.1:5432",
    "ERROR: value too long for type character varying(401)",
    "Connection terminated unexpectedly\n    at Client._handle (node_modules/pg/lib/client.js:132:73)",
    "ERROR: column users.timeout does not exist",
    "Knex: Timeout acquiring a connection. The pool is probably full.",
  ],
  parse_error: [
    "json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)",
    "SyntaxError: Unexpected token 'T', \"Too many requests\" is not valid JSON",
    "YAMLException: bad indentation of a mapping entry (429:3)\n 429 | timeout: 30",
    "TOML parse error at line 401, column 9",
    "jq: error (at <stdin>:503): Invalid numeric literal at line 1, column 6",
    "invalid character '<' looking for beginning of value",
    "EOF while parsing a value at line 1 column 0",
    "Expected ',' or '}' after property value in JSON at position 403",
    "bash: -c: line 1: unexpected EOF while looking for matching `\"'",
    "yaml.scanner.ScannerError: while scanning a simple key",
    "Error: Invalid Record Length: expect 3, got 2 on line 429 of CSV",
    "SyntaxError: Unexpected token } in JSON at position 401",
  ],
  malformed_output: [
    "OutputParserException: Invalid json output: Sure! Here is the JSON",
    "Could not parse LLM output: `I hit a rate limit`",
    "AI_InvalidToolInputError: Invalid input for tool edit: JSON parsing failed",
    '{"finishReason":"MALFORMED_FUNCTION_CALL"}',
    "failed to parse function arguments: missing field `cmd` at line 1 column 2",
    "1 validation error for Answer\ntimeout\n  Field required",
    "API Error: Claude's response exceeded the 32000 output token maximum.",
    "The model's response was not valid JSON",
    "Output is missing required field 'summary'",
    "Model stream ended with empty response text.",
    "Structured output does not match the JSON schema",
    "Invalid Format: Missing 'Action:' after 'Thought:'",
  ],
  retrieval_empty: [
    'No matches found for pattern "rate limit exceeded" in path "src"',
    "No relevant documents were retrieved using the relevance score threshold 0.8",
    "Search returned 0 results",
    'No search results or information found for query: "permission denied"',
    "No files found",
    "Retriever returned an empty list",
    "No results.",
    "Found 0 files",
    "No matching documents",
    "Vector search found no chunks above the threshold",
  ],
  tool_error: [
    "<tool_use_error>File has not been read yet. Read it first before writing to it.</tool_use_error>",
    "<tool_use_error>String to replace not found in file.\nString: throw new Error(EACCES); // permission denied</tool_use_error>",
    "apply_patch verification failed: Failed to find expected lines in src/db.ts:\ndatabase is locked",
    "AssertionError: expected 429 to be 200",
    "FAIL src/auth.test.ts > rejects with permission denied\nError: expect(received).toBe(expected)",
    "Exit code 22\ncurl: (22) The requested URL returned error: 429 Too Many Requests",
    "Exit code 1\ngh: API rate limit exceeded. Try again in 20 minutes",
    "src/limits.ts(429,5): error TS2769: No overload matches this call.",
    "File content (30429 tokens) exceeds maximum allowed tokens (25000).",
    "ENOENT: no such file or directory, open 'docs/rate limit exceeded.md'",
    "cp: error writing 'out.bin': Disk quota exceeded",
    "ModuleNotFoundError: No module named 'ratelimit'",
    "zsh: command not found: timeout",
    "Cannot find module 'express-rate-limit'",
    "● login › shows permission denied\n\nTypeError: user is undefined\nTests: 1 failed, 3 passed",
    "TypeError: Cannot read properties of undefined (reading 'rateLimitExceeded')",
    "Error: Command failed: git checkout rate-limit",
    "Exit code 1\nE   assert 401 == 200",
    "Error editing file",
    "Exit code 2\nls: cannot access 'quota': No such file or directory",
  ],
  unknown: [
    "Something went wrong",
    "Processed 429 files in 503 ms",
    "Set timeout to 30 in overloaded.yaml",
    "Renamed RateLimitError to QuotaError in src/errors/unauthorized.ts",
    "API Error: 400 tool_use ids must be unique",
    "Refactored the rate limit middleware and the context window helper",
    "Error: unknown option --timeout",
    "Interrupted by user",
  ],
};

describe.each(FAILURE_CLASSES)("messages of class %s", (expected) => {
  const cases = MESSAGES[expected].map((row) => (typeof row === "string" ? ([row, null] as const) : row));

  it.each(cases)("%j", (text, retryAfterS) => {
    expect(classify({ text }, NOW)).toEqual({ class: expected, retryAfterS });
  });
});

describe("a thrown value", () => {
  const wrapped = (cause: Error, layers: number): Error =>
    layers === 0 ? cause : new Error("It failed", { cause: wrapped(cause, layers - 1) });

  it.each([0, 1, 2, 3, 4])("gives the fields of an error under %i others", (layers) => {
    const response = { status: 429, headers: { "Retry-After": "7" } };
    const root = Object.assign(new Error("Slow down"), { code: "rate_limited", response });
    expect(reportOfThrown(wrapped(root, layers), NOW.ms)).toEqual({
      text: expect.stringContaining("Slow down"),
      status: 429,
      code: "rate_limited",
      retryAfterS: 7,
    });
  });

  it("may be its own cause", () => {
    const error = new Error("Round");
    error.cause = error;
    expect(reportOfThrown(error, NOW.ms).text).toBe("Round");
  });
});
