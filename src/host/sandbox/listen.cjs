// Runs on a job's loopback. It opens ports there, hands them to Belay and exits. See `Namespaces.listen`.
const { readFileSync } = require("node:fs");
const { createServer } = require("node:net");

const { ports, ours } = JSON.parse(process.argv[2]);
const LISTENING = "0A";

function listeningPorts() {
  const rows = ["tcp", "tcp6"].flatMap((table) => readFileSync(`/proc/net/${table}`, "latin1").split("\n"));
  const sockets = rows.map((row) => row.trim().split(/\s+/)).filter((fields) => fields[3] === LISTENING);
  return sockets.map(([, address]) => Number.parseInt(address.split(":")[1], 16));
}

/** Null if the port is taken. A machine without IPv6 has no `::1`, which is no reason to leave a port out. */
function listen(port, host) {
  return new Promise((resolve) => {
    const server = createServer().listen(port, host, () => resolve([server]));
    server.on("error", ({ code }) => resolve(code === "EADDRINUSE" ? null : []));
  });
}

function send(message, server) {
  return new Promise((resolve) => process.send(message, server, resolve));
}

async function main() {
  const mayBeStarting = ours && listeningPorts().every((port) => ours.includes(port));
  let count = 0;
  for (const port of mayBeStarting ? [] : ports) {
    const opened = [await listen(port, "127.0.0.1"), await listen(port, "::1")];
    if (opened.includes(null)) continue;
    for (const server of opened.flat()) {
      await send(port, server);
      // Otherwise this process could take a connection that is meant for Belay.
      server.close();
      count++;
    }
  }
  await send(count);
}

process.on("disconnect", () => process.exit(0));
main();
