// Starts, measures and kills the processes that a directory's peer.json lists.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const HOST = '127.0.0.1';
const MS_PER_TICK = 10; // Linux reports CPU time in hundredths of a second

/** @typedef {import('node:child_process').ChildProcess} Child */

/**
 * Starts listening on a free port, and resolves to the port.
 * @param {net.Server} server
 */
async function listen(server) {
  await once(server.listen(0, HOST), 'listening');
  return /** @type {net.AddressInfo} */ (server.address()).port;
}

async function freePort() {
  const server = net.createServer();
  const port = await listen(server);
  await once(server.close(), 'close');
  return port;
}

/** @param {number} port */
function accepts(port) {
  const socket = net.connect(port, HOST);
  return once(socket, 'connect').then(() => true, () => false).finally(() => socket.destroy());
}

/** @param {Child} child */
const running = (child) => child.exitCode === null && child.signalCode === null;

class Peer {
  /** @type {{ name: string, child: Child }[]} */
  children = [];

  /**
   * @param {string} dir
   * @param {Record<string, string>} settings become environment variables and fill ${NAME} in peer.json
   * @param {string} logFile
   */
  constructor(dir, settings, logFile) {
    const text = fs.readFileSync(path.join(dir, 'peer.json'), 'utf8');
    this.spec = JSON.parse(text.replace(/\$\{(\w+)\}/g, (_, name) => settings[name]));
    const log = fs.openSync(logFile, 'a');
    /** @type {import('node:child_process').SpawnOptions} */
    this.options = { cwd: dir, env: { ...process.env, ...settings, ...this.spec.env }, stdio: ['ignore', log, log] };
    process.setMaxListeners(0).on('exit', () => {
      for (const { child } of this.children) child.kill('SIGKILL');
    });
  }

  /** Starts each process in turn; returns the milliseconds until the last one listens. */
  async start() {
    const began = performance.now();
    for (const { name, command, port } of this.spec.processes) {
      const child = spawn(command[0], command.slice(1), this.options);
      this.children.push({ name, child });
      while (!(await accepts(Number(port)))) {
        if (!running(child) || performance.now() - began > 60_000) throw new Error(`${name} did not start`);
        await sleep(5);
      }
    }
    return performance.now() - began;
  }

  /** kill -9 for every process of the peer at once. */
  async kill() {
    const alive = this.children.splice(0).map(({ child }) => child).filter(running);
    for (const child of alive) child.kill('SIGKILL');
    await Promise.all(alive.map((child) => once(child, 'exit')));
  }

  /** CPU time (user + system, all threads) and memory of each process, from /proc. */
  usage() {
    return this.children.map(({ name, child }) => {
      /** @param {string} file */
      const read = (file) => fs.readFileSync(`/proc/${child.pid}/${file}`, 'utf8');
      const stat = read('stat').split(') ')[1].split(' ');
      /** @param {string} key */
      const mib = (key) => Number(read('status').match(`${key}:\\s+(\\d+)`)?.[1]) / 1024;
      const cpuMs = (Number(stat[11]) + Number(stat[12])) * MS_PER_TICK;
      return { name, cpuMs, rssMiB: mib('VmRSS'), peakMiB: mib('VmHWM') };
    });
  }
}

/** CPU milliseconds that the whole machine has spent on work, stolen time included. */
function machineCpuMs() {
  const [user, nice, system, , , irq, softirq, steal] =
    fs.readFileSync('/proc/stat', 'utf8').split(/\s+/).slice(1, 9).map(Number);
  return (user + nice + system + irq + softirq + steal) * MS_PER_TICK;
}

export { HOST, Peer, freePort, listen, machineCpuMs };
