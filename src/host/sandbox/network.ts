// One attempt's network: a proxy for other hosts, and relays for some ports of this machine.
import { lookup } from "node:dns/promises";
import { BlockList, isIP, type Server, type Socket } from "node:net";
import { networkInterfaces } from "node:os";
import type { Env } from "../../core/machine.ts";
import { type Address, admitsHost, formatAddress, isLoopback, isWebPort } from "../../core/sandbox/addresses.ts";
import { companyProxies, companyProxyFor, PROXY_PORT } from "../../core/sandbox/proxies.ts";
import type { SandboxSettings } from "../../core/sandbox/settings.ts";
import { isUsualHost, QUIET_HOSTS, USUAL_PORTS } from "../../core/sandbox/usual-hosts.ts";
import { dashboardPorts, storeAddress } from "./belay-ports.ts";
import type { Namespaces } from "./namespaces.ts";
import { dial, join, proxyServer, type Route } from "./proxy.ts";

const MAX_REFUSED = 50;
const LOOPBACK_IPS = ["127.0.0.1", "::1"];
/** The holder of the relays that last as long as the attempt. */
const ATTEMPT = "attempt";

/** Cloud machines serve their own credentials at these. */
const METADATA = new BlockList();
METADATA.addSubnet("169.254.0.0", 16);
METADATA.addSubnet("fe80::", 10, "ipv6");
METADATA.addAddress("fd00:ec2::254", "ipv6");
METADATA.addAddress("100.100.100.200");

export class JobNetwork {
  /** As the setting `hosts` would list them. */
  readonly refused = new Set<string>();
  readonly #untold = new Set<string>();
  readonly #hosts: string[];
  readonly #quiet = [...QUIET_HOSTS];
  readonly #ports: Set<number>;
  readonly #portsIfUsed = new Set(Object.keys(USUAL_PORTS).map(Number));
  /** By the call that named them. */
  readonly #named = new Map<string, readonly Address[]>();
  readonly #relays = new Map<number, { servers: Server[]; holders: Set<string> }>();
  readonly #sockets = new Set<Socket>();
  readonly #proxy = proxyServer((address) => this.#route(address));
  #env: Env;

  constructor({ hosts, ports }: NonNullable<SandboxSettings["network"]>, env: Env) {
    this.#hosts = [...hosts];
    this.#ports = new Set([PROXY_PORT, ...ports]);
    this.#env = env;
  }

  /** Admits addresses for the whole attempt. With `ifUsed`, a port of this machine stays free unless something listens there. */
  admit(addresses: readonly Address[], ifUsed?: "ifUsed"): void {
    for (const address of addresses) {
      if (isLoopback(address.host)) (ifUsed ? this.#portsIfUsed : this.#ports).add(address.port);
      else this.#hosts.push(`${address.host}:${address.port}`);
    }
  }

  /** `env` has the variables that the agent's own settings give it, which may name a company's proxy. */
  addAgent(quietHosts: readonly string[], env: Env): void {
    this.#quiet.push(...quietHosts);
    this.#env = { ...this.#env, ...env };
  }

  /** Call before each launch, and after anything that may have started a server on this machine. */
  async update(namespaces: Namespaces): Promise<void> {
    const used = await inUse([...this.#portsIfUsed].filter((port) => !this.#isRelayedFor(port, ATTEMPT)));
    await this.#relay(namespaces, [...this.#ports, ...used], ATTEMPT);
  }

  /** `mayBeStarting` says that a server of the job's own may be about to listen. */
  async open(
    namespaces: Namespaces,
    call: string,
    addresses: readonly Address[],
    mayBeStarting: boolean,
  ): Promise<void> {
    this.#named.set(call, addresses);
    const local = addresses.filter(({ host }) => isLoopback(host)).map(({ port }) => port);
    await this.#relay(namespaces, await inUse([...new Set(local)]), call, mayBeStarting);
  }

  shut(call: string): void {
    this.#named.delete(call);
    for (const [port, { servers, holders }] of this.#relays) {
      if (!holders.delete(call) || holders.size > 0) continue;
      for (const server of servers) server.close();
      this.#relays.delete(port);
    }
  }

  /** The hosts that were refused since the last look. */
  takeRefused(): string[] {
    const hosts = [...this.#untold];
    this.#untold.clear();
    return hosts;
  }

  close(): void {
    for (const { servers } of this.#relays.values()) for (const server of servers) server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  #isRelayedFor(port: number, holder: string): boolean {
    return this.#relays.get(port)?.holders.has(holder) === true;
  }

  async #relay(namespaces: Namespaces, ports: readonly number[], holder: string, mayBeStarting = false): Promise<void> {
    const missing = [...new Set(ports)].filter((port) => !this.#relays.has(port) && !this.#isOffLimits(port));
    const unlessStarting = mayBeStarting ? { ours: [...this.#relays.keys()] } : undefined;
    for (const [port, server] of missing.length > 0 ? await namespaces.listen(missing, unlessStarting) : []) {
      const relay = this.#relays.get(port) ?? { servers: [], holders: new Set() };
      relay.servers.push(server.on("connection", (socket) => this.#accept(socket, port)));
      this.#relays.set(port, relay);
    }
    for (const port of ports) this.#relays.get(port)?.holders.add(holder);
  }

  #accept(socket: Socket, port: number): void {
    this.#sockets.add(socket);
    socket.allowHalfOpen = true;
    socket.setNoDelay().on("error", () => {});
    socket.once("close", () => this.#sockets.delete(socket));
    if (port === PROXY_PORT) return void this.#proxy.emit("connection", socket);
    // A dashboard may have started on this port meanwhile.
    if (this.#isOffLimits(port)) return void socket.destroy();
    dial(LOOPBACK_IPS, port).then(
      (server) => join(socket, server),
      () => socket.resetAndDestroy(),
    );
  }

  /** Belay's own store and dashboard, and a company's proxy, through which every host could be reached. */
  #isOffLimits(port: number): boolean {
    if (port === PROXY_PORT) return false;
    const proxies = companyProxies(this.#env).map((url) => ({ host: url.hostname, port: Number(url.port || 80) }));
    const local = [...storeAddress(this.#env), ...proxies].filter(({ host }) => isLoopback(host));
    return local.some((each) => each.port === port) || dashboardPorts(this.#env).includes(port);
  }

  async #route(address: Address): Promise<Route> {
    const { host, port } = address;
    if (isLoopback(host))
      return this.#relays.has(port) && !this.#isOffLimits(port)
        ? { type: "direct", ips: LOOPBACK_IPS }
        : this.#refuse(address);
    const isListed = this.#hosts.some((pattern) => admitsHost(pattern, `${host}:${port}`));
    const named = [...this.#named.values()].flat().filter((each) => each.host === host);
    const isNamedExactly = named.some((each) => each.port === port);
    const isTrusted = isListed || (isWebPort(port) && isUsualHost(host));
    if (!isTrusted && !isNamedExactly && !(isWebPort(port) && named.length > 0)) return this.#refuse(address);
    if (storeAddress(this.#env).some((each) => each.host === host && each.port === port))
      return refusalOf(address, OWN);

    const proxy = companyProxyFor(address, this.#env);
    const bare = host.replace(/^\[|\]$/g, "");
    // Behind a company's proxy, this machine may be unable to look up any name.
    const ips = isIP(bare) ? [bare] : proxy ? [] : (await lookup(bare, { all: true })).map((each) => each.address);
    if (!isListed && ips.some((ip) => isIn(METADATA, ip))) return this.#refuse(address);
    const isLocal = ips.some((ip) => isIn(ownAddresses(), ip));
    if (isLocal && this.#isOffLimits(port)) return refusalOf(address, OWN);
    if (isLocal && !isTrusted && !isNamedExactly) return this.#refuse(address);
    return proxy ? { type: "through", proxy } : { type: "direct", ips };
  }

  #refuse(address: Address): Route {
    const name = formatAddress(address);
    const isQuiet = this.#quiet.some((pattern) => admitsHost(pattern, address.host));
    if (!isQuiet && (this.refused.has(name) || this.refused.size < MAX_REFUSED)) {
      this.refused.add(name);
      this.#untold.add(name);
    }
    return refusalOf(address, "no setting lists it, and no call that is running names it");
  }
}

const OWN = "that is Belay's own store or dashboard";

function refusalOf(address: Address, why: string): Route {
  return { type: "refused", why: `Belay's sandbox refused ${formatAddress(address)}: ${why}.` };
}

function ownAddresses(): BlockList {
  const list = new BlockList();
  list.addSubnet("127.0.0.0", 8);
  list.addAddress("0.0.0.0");
  list.addSubnet("::", 127, "ipv6");
  for (const each of Object.values(networkInterfaces()).flat())
    if (each) list.addAddress(each.address, each.family === "IPv6" ? "ipv6" : "ipv4");
  return list;
}

function isIn(list: BlockList, ip: string): boolean {
  return list.check(ip, isIP(ip) === 6 ? "ipv6" : "ipv4");
}

/** The ports on which something listens on this machine. */
async function inUse(ports: readonly number[]): Promise<number[]> {
  const sockets = await Promise.all(ports.map((port) => dial(LOOPBACK_IPS, port).catch(() => null)));
  for (const socket of sockets) socket?.destroy();
  return ports.filter((_, index) => sockets[index]);
}
