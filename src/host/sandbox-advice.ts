// What to tell a person whose machine cannot run the sandbox.
import { existsSync } from "node:fs";
import { readIfPresent } from "./files.ts";
import { NOT_INSTALLED } from "./sandbox.ts";

/** The facts about a machine that decide why bubblewrap is refused there. */
interface Confinement {
  isLinux: boolean;
  inContainer: boolean;
  /** AppArmor denies user namespaces to programs without a profile, as it does on Ubuntu 24.04. */
  appArmorRestricts: boolean;
}

export function readConfinement(): Confinement {
  return {
    isLinux: process.platform === "linux",
    inContainer: existsSync("/.dockerenv") || existsSync("/run/.containerenv"),
    appArmorRestricts: readIfPresent("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")?.trim() === "1",
  };
}

const INSTALL = "Install bubblewrap, for example with `sudo apt install bubblewrap`.";
const CONTAINER =
  "A container forbids the sandbox by default. With Docker, start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`, as a user other than root.";
const APPARMOR =
  "AppArmor denies bubblewrap a user namespace. Put `abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` in /etc/apparmor.d/bwrap and run `sudo systemctl reload apparmor`, or lift the rule for all programs with `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`.";
const NAMESPACES =
  "Allow unprivileged user namespaces: `user.max_user_namespaces` must be above 0, and `kernel.unprivileged_userns_clone`, where it exists, must be 1.";

/** Every step that this machine needs, so that a person does not find them one failure at a time. */
export function sandboxFix(problem: string, { isLinux, inContainer, appArmorRestricts }: Confinement): string {
  if (!isLinux) return "Run Belay in a Linux virtual machine to get one.";
  const steps: string[] = [];
  if (problem === NOT_INSTALLED) steps.push(INSTALL);
  if (inContainer) steps.push(CONTAINER);
  if (appArmorRestricts) steps.push(inContainer ? `On the container's host: ${APPARMOR}` : APPARMOR);
  return steps.length > 0 ? steps.join(" ") : NAMESPACES;
}
