import { all, type Entry, onOperands, onValues } from "../entry.ts";
import { READS, RUNS_CODE, risky } from "../impacts.ts";

export const READERS: readonly Entry[] = [
  {
    programs:
      "echo|printf|true|false|:|pwd|cd|pushd|popd|dirs|test|[|export|local|declare|typeset|readonly|unset|set|shopt|" +
      "read|mapfile|shift|exit|return|break|continue|wait|jobs|type|umask|ulimit|sleep|seq|expr|bc|yes|tr|basename|dirname|" +
      "which|whereis|whoami|id|groups|who|w|uname|nproc|uptime|free|vmstat|iostat|lscpu|lsblk|lsb_release|sw_vers|" +
      "locale|tty|clear|cal|printenv|getconf|getent|ps|pgrep|pidof|pstree|top|lsof|netstat|man|pg_isready",
    forms: [["", READS]],
    examples: {
      read: ["echo 'rm -rf /' ~/.ssh/id_rsa", "export CI=1; lsof -i :3000", "[ -f ~/.npmrc ] && echo yes"],
      write: ["export PATH=.:$PATH"],
    },
  },
  {
    programs: "ls|dir|eza|exa|stat|du|df|readlink|realpath|getfacl|lsattr|namei|locate",
    forms: [["", onOperands("list")]],
    examples: { read: ["ls -la ~/.ssh", "du -sh /var/*", 'ls "$DIR"'], deny: ["ls ~/.local/state/belay"] },
  },
  {
    programs:
      "cat|tac|nl|head|tail|wc|cut|paste|join|comm|cmp|column|fold|fmt|expand|unexpand|rev|od|hexdump|strings|file|more|bat|" +
      "md5|md5sum|sha1sum|sha256sum|sha512sum|shasum|cksum|zcat|bzcat|xzcat|zipinfo|nm|objdump|readelf|ldd|otool|numfmt|pr|envsubst",
    forms: [["", onOperands("read")]],
    examples: {
      read: ["cat .env /etc/os-release", "cat ~/.ssh/id_ed25519.pub", 'tail -n 5 "$LOG"'],
      write: ["./cat notes.txt", "LD_PRELOAD=./x.so cat notes.txt"],
      ask: ["cat ~/.ssh/id_rsa", "head ~/.aws/*", "cat ../other/.env", "wc -c < ~/.netrc"],
      deny: ["cat ~/.local/state/belay/key"],
    },
  },
  {
    programs: "diff|diff3|colordiff",
    forms: [
      ["-r|--recursive", onOperands("search")],
      ["", onOperands("read")],
    ],
    examples: { read: ["diff <(sort a) <(sort b)", "diff -ru src /tmp/old"] },
  },
  {
    programs: "sort|shuf|iconv|base64|less",
    valued: "-o|--output|-k|-S|--compress-program",
    abbreviates: true,
    forms: [
      ["--compress-program", RUNS_CODE],
      ["", all(onOperands("read"), onValues("write", "-o|--output|--log-file"))],
    ],
    examples: {
      read: ["sort -t, -k2 -rn data.csv"],
      write: ["sort -uo names names", "sort --out=b a"],
      ask: ["sort -o ~/names a"],
    },
  },
  {
    programs: "tree|cloc|tokei",
    valued: "-o|-I|-P|-L",
    forms: [["", all(onOperands("list"), onValues("write", "-o|--out|--report-file"))]],
    examples: { read: ["tree -L 2 -I node_modules"], write: ["tree -o layout.txt"] },
  },
  {
    programs: "uniq|xxd",
    valued: "-f|-s|-w|-l|-g|--skip-fields",
    forms: [
      [
        "",
        (command) => [
          ...command.touch("read", command.operands),
          ...command.touch("write", command.operands.slice(1).slice(-1)),
        ],
      ],
    ],
    examples: { read: ["uniq -c names", "xxd -l 64 a.bin"], write: ["uniq names unique"] },
  },
  {
    programs: "date",
    valued: "-d|--date|-r|-f|-v",
    attached: "-I",
    forms: [
      ["-s|--set", risky("sets the system clock")],
      ["", READS],
    ],
    examples: { read: ["date -Iseconds", "date -d yesterday +%F"], ask: ["date -s 2020-01-01"] },
  },
];
