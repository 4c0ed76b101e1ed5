/** `*` matches any run of characters, and nothing else is special. */
export function matchesWildcard(pattern: string, text: string): boolean {
  return pattern.includes("*") ? matches(pattern.split(""), text, (token, char) => token === char) : pattern === text;
}

/** Whether some text matches both patterns. */
export function wildcardsOverlap(first: string, second: string): boolean {
  if (!first.includes("*")) return matchesWildcard(second, first);
  if (!second.includes("*")) return matchesWildcard(first, second);
  // The stars can take up whatever lies between the two ends, so only the ends can disagree.
  const startOf = (pattern: string): string => pattern.slice(0, pattern.indexOf("*"));
  const endOf = (pattern: string): string => pattern.slice(pattern.lastIndexOf("*") + 1);
  const startsAgree = first.startsWith(startOf(second)) || second.startsWith(startOf(first));
  const endsAgree = first.endsWith(endOf(second)) || second.endsWith(endOf(first));
  return startsAgree && endsAgree;
}

/** One segment of a shell glob against one name. As in the shell, only a dot matches a leading dot. */
export function matchesName(glob: string, name: string): boolean {
  if (glob === name) return true;
  if (!/[*?[]/.test(glob) || (name.startsWith(".") && !glob.startsWith("."))) return false;
  return matches(glob.match(/\[[^\]]{1,64}\]|./gs) ?? [], name, matchesChar);
}

function matchesChar(token: string, char: string): boolean {
  if (token.length === 1) return token === "?" || token === char;
  const negated = token[1] === "!" || token[1] === "^";
  const ranges = token.slice(negated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gs);
  return negated !== [...ranges].some(([, first = "", last = first]) => first <= char && char <= last);
}

/** Backs up only to the latest star. A regular expression would take exponential time on `*a*a*a…`. */
function matches(tokens: readonly string[], text: string, fits: (token: string, char: string) => boolean): boolean {
  let next = 0;
  let star = -1;
  let resumeAt = 0;
  for (let at = 0; at < text.length; ) {
    const token = tokens[next];
    if (token === "*") [star, resumeAt] = [next++, at];
    else if (token !== undefined && fits(token, text.charAt(at))) [next, at] = [next + 1, at + 1];
    else if (star >= 0) [next, at] = [star + 1, ++resumeAt];
    else return false;
  }
  return tokens.slice(next).every((token) => token === "*");
}
