/** An allowance or a balance is spent: waiting a moment will not help. */
export const QUOTA_EXHAUSTED = [
  /\b(?:hit|reached|exceeded) your (?:[\w.'-]+ ){0,3}(?:usage limits?|spend(?:ing)? (?:cap|limit))\b/i,
  // The words between name a plan, an owner or a model, and new models appear. So any will do but those of a rate.
  /\b(?:hit|reached) your (?:(?!rate |concurren|context )[\w.'-]+ ){0,3}limit\b/i,
  /\b(?:hit|reached|exceed(?:s|ed)) your (?:team|group|channel|org|organization)'s (?:[\w-]+ ){0,2}budget\b/i,
  /\bused (?:up |all (?:of )?)?your (?:included|free|daily|weekly|monthly) (?:[\w.-]+ ){0,2}usage\b/i,
  /\b(?:usage|session|\d+-hour|daily|weekly|monthly|opus|sonnet|fable|credit|spend(?:ing)?|billing hard|key) (?:limit|cap) (?:has been |was |is )?(?:reached|exceeded)\b/i,
  // An allowance that is zero, or that must be bought, does not come back by itself either.
  /\b(?:requires|needs|doesn't include) (?:usage credits|extra usage)\b|\bextra usage is required\b/i,
  /\busage (?:allocation has been disabled|limit is set to \$0|credits are capped)\b/i,
  /\bservice is disabled for your org\b/i,
  /\b(?:exhausted|exceeded|reached|used up) your (?:[\w.-]+ ){0,3}(?:quota|capacity|credits|allowance)\b/i,
  /(?<!disk )\bquota (?:has been |is )?(?:exceeded|exhausted|reached)\b/i,
  /\bout of (?:extra usage|usage|credits|quota)\b|\binsufficient (?:credits?|balance|quota)\b/i,
  /\bcredit balance is too low\b|\b(?:requires|purchase) more credits\b|\bcredits (?:are )?(?:required|depleted)\b/i,
  /\bcheck your (?:plan|billing)\b|\bplan, upgrade to\b|\bpayment required\b/i,
];

/** The provider is short of capacity, or broken, for everyone. */
export const OVERLOADED = [
  /\b(?:is|are|currently|temporarily|529|server|model|API) overloaded\b|(?:^|: |["'])overloaded(?:$|[."'\]])/i,
  /\b(?:at|over|no|insufficient) capacity\b/i,
  /\b(?:experiencing|due to|under) (?:\w+ )?(?:high|heavy) (?:demand|load|traffic)\b/i,
  /\b(?:service|server|model|provider) (?:is )?(?:currently |temporarily )?(?:unavailable|(?:too )?busy)\b/i,
  /\binternal server error\b|\bbad gateway\b|\bserver had an error\b|\bserver error mid-response\b/i,
  /\bno healthy upstream\b/i,
  /\bcapacity (?:exceeded|exhausted|constraints)\b|\b(?:temporary|server) overload\b/i,
];

/** The provider could not be reached, or hung up. */
export const UNREACHABLE = [
  /\bE(?:CONNRESET|CONNREFUSED|NOTFOUND|AI_AGAIN|NETUNREACH|PIPE)\b/,
  /\bconnection (?:error|refused|reset|closed|failed)\b|\b(?:unable to|cannot) connect\b|\bwaiting for network\b/i,
  /\bfetch failed\b|\bsocket hang up\b|\bstream disconnected\b|\berror sending request\b/i,
];

/** This client is going too fast. */
export const RATE_LIMIT = [
  /\brate[ -]limited\b|\brate limits? (?:\w+ ){0,2}(?:reached|exceeded|hit|error)\b|\brate exceeded\b/i,
  /\b(?:exceed(?:s|ed)?|hit|reached|due to) (?:[\w'-]+ ){0,4}rate[ -]limit/i,
  /\btoo many (?:concurrent )?requests\b|\btoo many tokens(?:, please wait| per )|\blimiting requests\b/i,
  /\b(?:requests|tokens) per (?:sec(?:ond)?|min(?:ute)?|hour|day)\b|\bthrottl(?:ed|ing)\b/i,
  /\bresource (?:has been )?exhausted\b/i,
  /\brequests too (?:quickly|fast|frequently)\b|\bconcurren(?:cy|t requests?) limit\b/i,
];

/** Said of a limit, these make it an allowance. */
export const LONG_WINDOW = [/per[ _-]?(?:day|week|month)|\b(?:daily|weekly|monthly)\b|\blimit: 0\b/i];

/** Said of a limit, these make it a rate. */
export const SHORT_WINDOW = [/per[ _-]?(?:sec|min)|\b[RT]PM\b/i, /\b(?:reset after|retry in) [\d.]+m?s\b/i];

/** The conversation no longer fits the model. */
export const CONTEXT_OVERFLOW = [
  /\b(?:prompt|input|conversation|context) (?:is |was )?too (?:long|large)\b|\brequest too large\b/i,
  /\b(?:exceed(?:s|ed)?|greater than|longer than|overflows?|out of room in) (?:[\w'-]+ ){0,4}context (?:window|length|size|limit)\b/i,
  /\bcontext (?:window|length|size|limit) (?:\w+ ){0,2}(?:exceeded|reached|full|overflow|limit)\b/i,
  /\bmaximum (?:context|prompt) length\b|\breduce the length of the (?:messages|prompt)\b/i,
  /\binput token(?:s| count) .{0,30}exceed|\btoo many (?:input )?tokens\b|\btoken limit exceeded\b/i,
  /\bexceed(?:s|ed)? (?:the )?(?:model(?:'s)? |maximum |input ){1,2}(?:token limit|number of tokens)\b/i,
];

/** The provider does not know who is calling. A database's login is the database's error. */
export const AUTH = [
  /\b(?:invalid|incorrect|bad|missing|expired|no|wrong) (?:[\w-]+ )?(?:(?:x-)?api[ -]key|subscription key|(?:bearer|access|auth|oauth) token|credentials)\b/i,
  /\b(?:api key|(?:oauth|access|refresh|auth\w*|security|bearer) token|credentials?|login)\b[\w ]{0,30} (?:invalid|not valid|expired|revoked|missing|not found|not set|leaked|refreshed|already used)\b/i,
  /\bnot (?:logged in|signed in|authenticated)\b|\brun \/login\b|\b(?:log|sign) ?in again\b|\bre-?authenticat/i,
  /\bfailed to (?:authenticate|log ?in|refresh token)\b|\bauth(?:entication)? method\b|\bunauthori[sz]ed\b(?! \w)/i,
  /(?<!password |peer |ident )\bauthentication (?:failed|required|error)\b(?! against database)/i,
  /\b(?:organization|account) has been (?:disabled|deactivated|suspended)\b/i,
  /\b(?:load|locate) (?:the default )?credentials\b/i,
  /\bsession (?:has )?expired\b|\brun (?:codex|claude|gcloud)(?: auth)? login\b|\bmissing\b.{1,40}_API_KEY\b/i,
  /_API_KEY\b.{1,30}\bnot (?:set|found)\b/i,
];
