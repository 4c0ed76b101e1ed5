import type { Entry } from "../entry.ts";
import { irreversible, READS, risky } from "../impacts.ts";

export const changesSystem = risky("changes user or system settings", "machine");
const stopsMachine = irreversible("stops the machine", "machine");

export const SYSTEM: readonly Entry[] = [
  {
    programs:
      "systemctl|launchctl|timedatectl|hostnamectl|localectl|defaults|gsettings|ufw|nft|nmcli|supervisorctl|update-alternatives",
    forms: [
      ["status|show|cat|list*|is-*|print|read|get", READS],
      ["--list|--display|--query", READS],
      ["$", READS],
      ["", changesSystem],
    ],
    examples: {
      read: ["systemctl --user status a", "defaults read a"],
      ask: ["systemctl stop nginx", "ufw disable", "defaults write a b 1"],
    },
  },
  {
    programs: "service",
    forms: [
      ["* status", READS],
      ["$", READS],
      ["", changesSystem],
    ],
    examples: { read: ["service a status"], ask: ["service a stop"] },
  },
  {
    programs: "crontab",
    forms: [
      ["-l", READS],
      ["", irreversible("replaces the user's scheduled jobs", "machine")],
    ],
    examples: { read: ["crontab -l"], ask: ["crontab -r", "echo '* * * * * a' | crontab -"] },
  },
  {
    programs: "sysctl",
    forms: [
      ["-w|-p|--system", changesSystem],
      ["** *=*", changesSystem],
      ["", READS],
    ],
    examples: { read: ["sysctl -n hw.ncpu"], ask: ["sysctl vm.swappiness=1"] },
  },
  {
    programs: "iptables|ip6tables",
    forms: [
      ["-L|-S|--list !-F|-Z", READS],
      ["", changesSystem],
    ],
    examples: { read: ["iptables -nL"], ask: ["iptables -F"] },
  },
  {
    programs: "ip|ifconfig|route",
    forms: [
      ["** add|del|delete|set|flush|change|replace|up|down|exec", changesSystem],
      ["", READS],
    ],
    examples: { read: ["ip addr show"], ask: ["ip link set eth0 down"] },
  },
  {
    programs: "mount|hostname|swapon",
    forms: [
      ["$ !-a", READS],
      ["", changesSystem],
    ],
    examples: { read: ["mount", "hostname -f"], ask: ["mount /dev/sda1 /mnt"] },
  },
  {
    programs: "journalctl|dmesg|ss",
    forms: [
      ["--vacuum-time|--vacuum-size|--vacuum-files|--rotate|--clear|--kill|-C|-K", changesSystem],
      ["", READS],
    ],
    examples: { read: ["journalctl -u a -n 50", "ss -ltnp"], ask: ["journalctl --vacuum-time=1s"] },
  },
  {
    programs:
      "useradd|userdel|usermod|adduser|deluser|groupadd|groupdel|passwd|chpasswd|chsh|visudo|umount|swapoff|modprobe|rmmod|" +
      "setenforce|firewall-cmd|add-apt-repository|apt-key|update-ca-certificates|locale-gen|at|csrutil|spctl",
    forms: [["", changesSystem]],
    examples: { ask: ["usermod -aG docker me", "chsh -s /bin/zsh"] },
  },
  {
    programs: "shutdown|reboot|halt|poweroff",
    forms: [["", stopsMachine]],
    examples: { write: ["./scripts/shutdown"], ask: ["shutdown -h now", "cd /sbin && ./reboot"] },
  },
  {
    programs: "init|telinit",
    forms: [["0|1|6|s|S", stopsMachine]],
    examples: { write: ["tool -- init"], ask: ["init 0"] },
  },
  {
    programs: "gpg",
    forms: [
      [
        "--delete-keys|--delete-secret-keys|--delete-secret-key|--export-secret-keys",
        irreversible("deletes or exports keys"),
      ],
    ],
    examples: { ask: ["gpg --delete-secret-keys a"] },
  },
];
