import type { Entry } from "../entry.ts";
import { irreversible } from "../impacts.ts";

export const MAIL: readonly Entry[] = [
  {
    programs: "mail|mailx|s-nail|sendmail|sendemail|mutt|neomutt|msmtp|ssmtp|swaks|slack|twilio|ntfy|wall",
    forms: [["", irreversible("sends a message that cannot be recalled")]],
    examples: { ask: ["echo done | sendmail a@example.com", "swaks --to a@example.com"] },
  },
];
