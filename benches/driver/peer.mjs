// Starts, measures and kills the server under test.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const HOST = '127.0.0.1';
const MS_PER_TICK = 10; // Linux reports CPU time in hundredths of a second

/** Each runs in the directory of its name. */
const COMMANDS = { signoff: ['sh', 'start.sh'], bolt: ['node', 'app.js'] };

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
  /** @type {Child | undefined} */
  child;

  /**
   * @param {keyof typeof COMMANDS} name
   * @param {Record<string, string>} settings become environment variables; it must listen on PORT
   * @param {string} logFile
   */
  constructor(name, settings, logFile) {
    this.name = name;
    this.port = Number(settings.PORT);
    const cwd = path.join(import.meta.dirname, '..', name);
    const log = fs.openSync(logFile, 'a');
    /** @type {import('node:child_process').SpawnOptions} */
    this.options = { cwd, env: { ...process.env, ...settings }, stdio: ['ignore', log, log] };
    process.setMaxListeners(0).on('exit', () => this.child?.kill('SIGKILL'));
  }

  /** Resolves once it listens. */
  async start() {
    const began = performance.now();
    const [program, ...args] = COMMANDS[this.name];
    this.child = spawn(program, args, this.options);
    while (!(await accepts(this.port))) {
      if (!running(this.child) || performance.now() - began > 60_000) throw new Error(`${this.name} did not start`);
      await sleep(5);
    }
  }

  /** kill -9. */
  async kill() {
    if (!this.child || !running(this.child)) return;
    this.child.kill('SIGKILL');
    await once(this.child, 'exit');
  }

  /** CPU time (user + system, all threads) and memory, from /proc. */
  usage() {
    /** @param {string} file */
    const read = (file) => fs.readFileSync(`/proc/${this.child?.pid}/${file}`, 'utf8');
    const stat = read('stat').split(') ')[1].split(' ');
    /** @param {string} key */
    const mib = (key) => Number(read('status').match(`${key}:\\s+(\\d+)`)?.[1]) / 1024;
    const cpuMs = (Number(stat[11]) + Number(stat[12])) * MS_PER_TICK;
    return { cpuMs, rssMiB: mib('VmRSS'), peakMiB: mib('VmHWM') };
  }
}

/** CPU milliseconds that the whole machine has spent on work, stolen time included. */
function machineCpuMs() {
  const [user, nice, system, , , irq, softirq, steal] =
    fs.readFileSync('/proc/stat', 'utf8').split(/\s+/).slice(1, 9).map(Number);
  return (user + nice + system + irq + softirq + steal) * MS_PER_TICK;
}

export { HOST, Peer, freePort, listen, machineCpuMs };
