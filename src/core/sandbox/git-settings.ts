// Which of git's settings can make git run a program, now or in a later command.

/** In these sections any setting may, apart from those that `HARMLESS` lists. */
const RISKY_SECTION =
  /^(alias|browser|bundle|core|credential|diff|difftool|extensions|filter|fsmonitor|gc|gpg|guitool|help|hook|http|imap|include|includeif|init|instaweb|interactive|lfs|maintenance|man|merge|mergetool|pager|protocol|remote|safe|sendemail|sequence|ssh|submodule|tar|trailer|uploadpack|url|web)\./;

const HARMLESS = [
  /^core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|safecrlf|quotepath|abbrev|whitespace|commentchar|compression|longpaths|untrackedcache|splitindex|preloadindex|commitgraph|sparsecheckout(cone)?|excludesfile)$/,
  /^remote\.(pushdefault|.+\.(fetch|push|tagopt|prune|prunetags|promisor|partialclonefilter|skipdefaultupdate|gh-resolved))$/,
  /^submodule\.(active|recurse|fetchjobs|.+\.(active|branch|ignore|shallow|fetchrecursesubmodules))$/,
  /^diff\.(algorithm|renames|renamelimit|colormoved|context|noprefix|mnemonicprefix|submodule|ignoresubmodules)$/,
  /^merge\.(ff|log|conflictstyle|renames|renamelimit|autostash|renormalize)$/,
  /^extensions\.(objectformat|worktreeconfig|partialclone|refstorage)$/,
  /^(gc\.(auto|autodetach)|maintenance\.auto|init\.defaultbranch|http\.postbuffer|lfs\.repositoryformatversion)$/,
];

const URL_KEY = /^(remote\..+\.(url|pushurl)|submodule\..+\.url|branch\..+\.(remote|pushremote))$/;
const NAMES_PROGRAM = /cmd|command|program|helper|hook|exec|editor|pager|driver|tool|script|plugin|path/;

/** `key` is as `git config --list` prints it. */
export function mayRunProgram(key: string, value: string): boolean {
  // `ext::sh -c …` is a URL too.
  if (URL_KEY.test(key)) return /^(-|[\w+.-]*::)/.test(value);
  if (/^submodule\..+\.update$/.test(key)) return value.startsWith("!");
  // An alias can pass any option, such as `rebase --exec`.
  if (key.startsWith("alias."))
    return !/^(status|checkout|switch|branch|commit|log|diff|show|add)( -\w| --[\w-]+)*$/.test(value);
  if (RISKY_SECTION.test(key)) return !HARMLESS.some((pattern) => pattern.test(key));
  return NAMES_PROGRAM.test(key.slice(key.lastIndexOf(".") + 1)) || /\.hooks?\./.test(key);
}

/** These say where a push or a fetch goes. */
export function concernsRemotes(key: string): boolean {
  return /^(remote|push)\./.test(key);
}
