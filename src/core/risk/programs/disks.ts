import { isKnown } from "../../shell/text.ts";
import type { Entry, Handler } from "../entry.ts";
import { irreversible, READS, WORKS } from "../impacts.ts";

const erasesDisk = irreversible("may erase a disk");

/**
 * An image file is a file like any other, so its location decides. Each of these programs has options of its own,
 * so every operand is taken for a path. A label or a size then passes for a harmless file in the current folder.
 */
const formats: Handler = (command) => {
  const { operands } = command;
  const mayBeDisk = (operand: string): boolean =>
    command.scope.resolve(operand).some((path) => !isKnown(path) || path.startsWith("/dev/"));
  if (operands.length === 0 || operands.some(mayBeDisk)) return erasesDisk;
  return [...WORKS, ...command.touch("write", operands)];
};

export const DISKS: readonly Entry[] = [
  {
    programs: "mkfs|mke2fs|mkdosfs|mkntfs|mkexfatfs|newfs|mkswap",
    forms: [
      ["-V $", READS],
      ["", formats],
    ],
    examples: {
      write: ["mkfs.ext4 -L root build/root.img", "mkswap /tmp/swap.img"],
      ask: ["mkfs.ext4 /dev/sdb1", "mkfs.btrfs -l 4096 /dev/sdb", 'mkfs.vfat "$DISK"', "mkfs.xfs ~/vm/disk.img"],
    },
  },
  {
    programs: "fdisk|sfdisk|gdisk|parted",
    forms: [
      ["-l|--list", READS],
      ["", formats],
    ],
    examples: { read: ["fdisk -l"], write: ["parted -s disk.img mklabel gpt"], ask: ["fdisk /dev/sda"] },
  },
  {
    programs: "wipefs|blkdiscard|sgdisk|cfdisk",
    forms: [["", formats]],
    examples: { write: ["sgdisk -n 1:0:0 disk.img"], ask: ["wipefs -a /dev/sdb", "blkdiscard -l 1G /dev/sdb"] },
  },
  {
    programs: "cryptsetup",
    forms: [
      ["status|luksDump|isLuks", READS],
      ["luksFormat * $", formats],
      ["", erasesDisk],
    ],
    examples: { write: ["cryptsetup luksFormat /tmp/vault.img"], ask: ["cryptsetup luksFormat /dev/sdb"] },
  },
  {
    programs: "diskutil|lvremove|vgremove|zfs|zpool",
    forms: [
      ["-l|--list", READS],
      ["list|info|status", READS],
      ["", erasesDisk],
    ],
    examples: { read: ["diskutil list"], ask: ["zfs destroy a"] },
  },
];
