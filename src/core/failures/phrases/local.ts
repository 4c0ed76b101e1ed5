/** Refused by the system, a sandbox, an agent's own rules or a person. */
export const PERMISSION = [
  /\bE(?:ACCES|PERM|ROFS)\b|\bUnauthorizedAccessException\b/,
  /\b(?:permission|access) (?:is |was )?denied\b|\boperation not permitted\b|\bread-only file system\b/i,
  /\bpermission to .{1,400} denied\b|\brequested permissions? to\b|\brequires? (?:\w+ )?(?:approval|elevation|root)\b/i,
  /\b(?:denied|blocked|rejected) by (?:\w+ ){0,2}(?:policy|sandbox|hook|user|rule|settings)\b|\bsandbox denied\b/i,
  /\bhook (?:error: )?(?:blocked|denied)\b/i,
  /\b(?:not|n't) have (?:\w+ ){0,2}(?:permissions?|access)\b|\binsufficient (?:permissions?|privileges?)\b/i,
  /\bnot authori[sz]ed to\b|\bmust be (?:run as )?(?:root|superuser|owner)\b|\bnot in the sudoers\b/i,
  /\bsudo: a \w+ is required\b/i,
  /\b(?:tool (?:use|call)|command|patch) (?:was )?(?:rejected|denied|blocked)\b|\buser (?:denied|declined|rejected)\b/i,
  /\boutside (?:of )?the (?:allowed|workspace|sandbox)\b/i,
];

/** Drivers' names for their errors, then what the engines say. */
export const DB_ERROR = [
  /\b(?:psycopg2?|asyncpg|sqlite3|sqlalchemy|pymysql|pymongo|django\.db|redis\.exceptions)\.\w/,
  /\b(?:PG|Mysql2|SQLite3)::|\bpq: /,
  /(?:Sqlite|SQLite|SQL|Postgres|Database|Operational|Integrity|QueryFailed)(?:Error|Exception)\b/,
  /\b(?:Mongo|Sequelize|PrismaClient)\w{0,40}Error\b/,
  /\b(?:SQLITE|ER)_[A-Z]|\bSQLSTATE\b|\bORA-\d{5}\b|\bERROR \d{4} \(\w{5}\)|\bE11000\b|\bWRONGTYPE\b/,
  /\bdatabase (?:table )?(?:is locked|error|disk image|connection|system is)/i,
  /\b(?:reach|open|connect to|against) (?:the )?database\b/i,
  /\b(?:relation|column|table|database|role) \S+ (?:of relation \S+ )?(?:does not exist|doesn't exist|already exists)\b/i,
  /\bno such (?:table|column)\b/i,
  /\bdeadlock (?:detected|found)\b|\bcould not serialize access\b|\block wait timeout\b|\bcanceling statement\b/i,
  /\btransaction is aborted\b/i,
  /\bviolates [\w -]{1,20} constraint\b|\bconstraint (?:failed|violation)\b|\bduplicate (?:key value|entry)\b/i,
  /\bsyntax error at or near\b|\bSQL syntax\b|\binvalid input syntax for\b/i,
  /\btoo many (?:clients|connections)\b|\bconnection slots\b|\bconnection to server (?:at|on)\b/i,
  /\bauthentication failed for user\b|\bMySQL server\b/i,
  /\bunknown (?:column|table|database)\b|\b(?:too long|out of range) for (?:type|column)\b/i,
  // The default ports of PostgreSQL, MySQL, Redis, MongoDB and SQL Server.
  /\bECONNREFUSED \S{0,60}:(?:5432|3306|6379|27017|1433)\b/,
  /\bconnection terminated unexpectedly\b|\bacquiring a connection\b|\bQueuePool limit\b/i,
];

/** A model answered, but not in the shape that was asked for. */
export const MALFORMED_OUTPUT = [
  /(?:\b|_)(?:No(?:Object|Output|Content)Generated|TypeValidation|InvalidTool(?:Input|Arguments)|NoSuchTool|OutputParser|InvalidStream|Zod)(?:Error|Exception)\b/,
  /\b(?:malformed|invalid|empty|truncated|incomplete) (?:model |LLM |structured |JSON )?(?:output|response|completion|chunk|(?:function|tool)[ _]call)\b/i,
  /\b(?:model|LLM) (?:returned|produced|generated) (?:an? )?(?:invalid|malformed|empty|no)\b|\bmodel stream ended\b/i,
  /\bmissing finish[ _]reason\b|\binvalid format: missing\b/i,
  /\bparse (?:the )?(?:(?:LLM|model)(?:'s)? (?:output|response)|(?:function|tool) (?:call|arguments|input))\b/i,
  /\b(?:match|conform to) (?:\w+ ){0,3}(?:schema|format)\b|\bschema validation\b|\bvalidation errors? for\b/i,
  /\bvalid structured output\b|\boutput token maximum\b|\btool call could not be parsed\b/i,
  /\b(?:output|response|reply|answer) (?:is |was )?(?:not valid|not in the|malformed|truncated|empty|missing|failed validation)\b/i,
];

/** The bare word is not enough: it is also the name of a setting and of a command. */
export const TIMEOUT = [
  /\btimed[ -]out\b|\bE(?:SOCKET)?TIMEDOUT\b|\bdeadline (?:exceeded|expired)\b|\btime limit exceeded\b/i,
  /Timeout(?:Error|Exception|Expired)\b|\b(?:Read|Connect|Write|Pool)Timeout\b/,
  /\b(?:request|connect(?:ion)?|read|idle|gateway|socket|handshake|headers|execution|operation|i\/o|due to(?: a)?|exceeded(?: the)?) time-?out\b/i,
  /\btimeout (?:of )?(?:[\d.]+ ?\w{1,7} )?(?:exceeded|expired|reached|after|waiting|while|error)\b/i,
  /(?:^|error: )timeout\.?$/i,
  /\bwithin (?:the )?[\d.]+ ?\w{1,7} timeout\b|\b(?:did not|didn't) (?:respond|finish|complete) (?:within|in time)\b/i,
  // The exit code of timeout(1).
  /\bexit(?:ed with)? (?:code|status):? 124\b/i,
];

/** Text that a parser of JSON, YAML, TOML, XML or source code could not read. */
export const PARSE_ERROR = [
  /(?:Syntax|Indentation|Parser?|Scanner|(?:JSON|TOML|Toml|Unicode)Decode|YAML|Toml)(?:Error|Exception)\b/,
  /\b(?:parse|parsing|syntax) error\b|\b(?:failed to|could not|cannot|unable to|error) (?:parse|parsing|unmarshal)\b/i,
  /\b(?:invalid|malformed|not valid|bad) (?:JSON|YAML|TOML|XML|CSV|syntax)\b|\bnot well-formed\b/i,
  /\bunexpected (?:token|character|end of|EOF while)\b|\bunterminated string\b/i,
  /\binvalid character \S+ (?:looking|after|in)\b/i,
  /\b(?:expected|expecting|trailing|while parsing) .{1,60} line \d+,? column \d/i,
  /\byaml: line \d|\bmapping values are not allowed\b|\bbad indentation\b/i,
  /\b(?:in|after) JSON at position\b|\binvalid \w+ literal\b/i,
];

/** A search worked, and found nothing. */
export const RETRIEVAL_EMPTY = [
  /\b(?:no|0|zero) (?:\w+ ){0,2}(?:match(?:es)?|results?|files|documents?|rows?|records?|hits|chunks|entries|items) (?:w(?:as|ere) )?(?:found|returned|retrieved|matched|for)\b/i,
  /\b(?:returned|found|retrieved|yielded|matched) (?:no|0|zero) (?:\w+ )?(?:match(?:es)?|results?|files|documents?|rows|records|hits|chunks)\b/i,
  /^no (?:match(?:es)?|results?)\.?$|\bempty result(?:s| set)?\b/i,
  /\b(?:did not|didn't) (?:return|find|match) any (?:results|matches|documents)\b/i,
  /\bno (?:search results|relevant \w+|matching (?:documents|files|results|records|rows))\b/i,
  /\b(?:search|query|retriev\w+) (?:returned|found|came back) (?:nothing|(?:an )?empty)\b/i,
];

/** A command or a tool failed for a reason of its own. */
export const TOOL_ERROR = [
  /\bE(?:NOENT|ISDIR|NOTDIR|EXIST|NOSPC|DQUOT|ADDRINUSE|MFILE)\b/,
  /\b(?:command|file|module|tool|path|directory) (?:\S+ )?(?:not found|does not exist)\b|\bno such (?:file|tool)\b/i,
  /\bcannot find module\b/i,
  /\bexit(?:ed)? (?:with )?(?:code|status):? -?[1-9]|\bnon-zero exit\b/i,
  /\b(?:command|build|tests?|tool(?: call| execution)?) failed\b/i,
  /\bno space left\b|\bdisk quota\b|\bsegmentation fault\b|\bkilled by (?:a )?signal\b|\bis not recognized as\b/i,
  /\bfile has (?:not been read|been (?:unexpectedly )?modified)\b|\bfile content .{0,30}exceeds\b|\bMCP error\b/i,
  /\bparams must have\b/i,
  /\b(?:Type|Reference|Range|Name|Attribute|Key|Index|Value|Import|(?:Module|File)NotFound)Error:/,
  /\berror (?:editing|reading|writing|executing|running|calling)\b/i,
];
