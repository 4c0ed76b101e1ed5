// What to tell a person whose machine cannot run the sandbox.
import { existsSync } from "node:fs";
import { readIfPresent } from "../files.ts";
import { NO_UTIL_LINUX, NOT_INSTALLED } from "./probe.ts";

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
  if (!isLinux)
    return "Set `sandbox: agent` to switch on each agent CLI's own, or run Belay in a Linux virtual machine.";
  const steps: string[] = [];
  if (problem === NOT_INSTALLED) steps.push(INSTALL);
  if (problem === NO_UTIL_LINUX) steps.push("Install them, for example with `sudo apt install util-linux mount`.");
  if (problem.includes("Unknown option")) return "This bubblewrap is too old. Install version 0.4 or later.";
  if (inContainer) steps.push(CONTAINER);
  if (appArmorRestricts) steps.push(inContainer ? `On the container's host: ${APPARMOR}` : APPARMOR);
  return steps.length > 0 ? steps.join(" ") : NAMESPACES;
}
