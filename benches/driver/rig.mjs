// One approval-gate server on loopback, with a stand-in for Slack and the effect's target,
// and the two parts that the driver plays: the caller and the approver.
import { execFileSync } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOST, Peer, freePort, listen } from './peer.mjs';
import { freshDatabase } from './postgres.mjs';
import { Gate, createStandIn } from './standin.mjs';

const SECRET = 'benchmark-signing-secret';
const CHANNEL = 'C0BENCH';
const IN_FLIGHT = 16;
const PATIENCE_MS = 30_000; // for one gate, before moving on

/**
 * @typedef {object} Setup
 * @property {number} [delayMs] the mean response time of Slack and the target
 * @property {number} [postgresNodes] without it, there is one node on SQLite
 * @property {'checks.toml' | 'grants.toml'} [extra] is added to signoff's configuration
 */

class Rig {
  agent = new http.Agent({ keepAlive: true, timeout: 4000 }); // drops idle sockets before a server does
  dataDir = fs.mkdtempSync(path.join(os.tmpdir(), 'gate-bench-')); // kept, with peer.log, on failure
  database = path.join(this.dataDir, 'state.db');
  token = 'none';
  /** @type {Map<string, Gate>} */
  gates = new Map();
  /** @type {Peer[]} */
  peers = [];

  /**
   * @param {'signoff' | 'bolt'} name
   * @param {Setup} [setup]
   */
  static async start(name, { delayMs = 0, postgresNodes, extra } = {}) {
    const rig = new Rig(delayMs);
    if (postgresNodes) rig.database = freshDatabase();
    const standInUrl = `http://${HOST}:${await listen(rig.standIn)}`;
    while (rig.peers.length < (postgresNodes ?? 1)) {
      const settings = {
        PORT: String(await freePort()),
        NODE_ENV: 'production',
        DATA: rig.dataDir,
        DATABASE: rig.database,
        EXTRA: extra ?? '',
        STAND_IN: standInUrl,
        SLACK_API_URL: `${standInUrl}/api/`,
        SLACK_BOT_TOKEN: 'xoxb-benchmark',
        SLACK_SIGNING_SECRET: SECRET,
      };
      const peer = new Peer(name, settings, path.join(rig.dataDir, 'peer.log'));
      rig.peers.push(peer);
      await peer.start();
    }
    const tokenFile = path.join(rig.dataDir, 'token'); // written by a peer whose API needs one
    if (fs.existsSync(tokenFile)) rig.token = fs.readFileSync(tokenFile, 'utf8').trim();
    return rig;
  }

  /** @param {number} delayMs */
  constructor(delayMs) {
    this.standIn = createStandIn(this.gates, delayMs);
  }

  get peer() {
    return this.peers[0];
  }

  /** Of any node, as a load balancer would choose. */
  get port() {
    return this.peers[Math.floor(Math.random() * this.peers.length)].port;
  }

  get hostSettings() {
    return { ...process.env, SIGNOFF_CONFIG: path.join(this.dataDir, 'signoff.toml'), SIGNOFF_DATABASE: this.database };
  }

  /** Of all the nodes together. */
  usage() {
    const each = this.peers.map((peer) => peer.usage());
    return each.reduce((a, b) => ({ cpuMs: a.cpuMs + b.cpuMs, rssMiB: a.rssMiB + b.rssMiB, peakMiB: a.peakMiB + b.peakMiB }));
  }

  async stop() {
    for (const peer of this.peers) await peer.kill();
    this.agent.destroy();
    this.standIn.close().closeAllConnections();
    fs.rmSync(this.dataDir, { recursive: true });
  }

  /**
   * Resolves to the body of a 2xx answer, or to null.
   * @param {string} route
   * @param {http.RequestOptions} [options]
   * @param {string} [body]
   * @returns {Promise<string | null>}
   */
  request(route, options = {}, body = undefined) {
    const headers = { authorization: `Bearer ${this.token}`, ...options.headers };
    const method = body === undefined ? 'GET' : 'POST';
    return new Promise((resolve) => {
      const target = { host: HOST, port: this.port, path: route, method, agent: this.agent, ...options, headers };
      const req = http.request(target, async (res) => {
        const answer = await text(res).catch(() => null);
        resolve(Number(res.statusCode) < 300 ? answer : null);
      });
      req.on('timeout', () => req.destroy()).on('error', () => resolve(null)).end(body);
    });
  }

  /**
   * Resolves to the cookie of a session in signoff's console.
   * @param {string} person
   */
  async signIn(person) {
    const code = new URL(this.onTheHost('token', 'link', '--person', person)).searchParams.get('code') ?? '';
    const options = { method: 'POST', body: new URLSearchParams({ code }), redirect: /** @type {const} */ ('manual') };
    const answer = await fetch(`http://${HOST}:${this.port}/console/sign-in`, options);
    return answer.headers.getSetCookie()[0].split(';')[0];
  }

  /**
   * Runs a command of signoff's on the server's files, and gives what it printed.
   * @param {string[]} command
   */
  onTheHost(...command) {
    return execFileSync(String(process.env.SIGNOFF_BIN), command, { env: this.hostSettings, encoding: 'utf8' }).trim();
  }

  newGate() {
    const gate = new Gate(`bench-${this.gates.size}`);
    this.gates.set(gate.id, gate);
    return gate;
  }

  /**
   * Opens the gate, and waits for its card.
   * @param {Gate} gate
   * @param {AbortSignal} [signal]
   * @param {{ ttl?: string, subject?: string }} [extra]
   */
  async open(gate, signal = AbortSignal.timeout(PATIENCE_MS), extra = {}) {
    const input = { id: gate.id, service: 'billing', version: '1.2.3' };
    const body = { kind: 'deploy', title: `Deploy billing 1.2.3? ${gate.id}`, context: 'Weekly release', input, ...extra };
    const headers = { 'content-type': 'application/json', 'idempotency-key': gate.id };
    gate.openedAt = performance.now();
    const answer = await insist(() => this.request('/v1/gates', { headers }, JSON.stringify(body)), signal);
    gate.acceptedAt = performance.now();
    gate.serverId = JSON.parse(answer).id;
    await seen(gate, 'cards', signal);
  }

  /**
   * Clicks Approve, and waits only for the acknowledgement.
   * @param {Gate} gate
   * @param {AbortSignal} [signal]
   */
  async press(gate, signal = AbortSignal.timeout(PATIENCE_MS)) {
    gate.clickedAt = performance.now();
    await insist(() => this.click(gate), signal);
    gate.ackedAt = performance.now();
  }

  /**
   * Clicks Approve, and waits for the card's edit and the reply, which follows the effect.
   * @param {Gate} gate
   * @param {AbortSignal} [signal]
   */
  async approve(gate, signal = AbortSignal.timeout(PATIENCE_MS)) {
    await this.press(gate, signal);
    await seen(gate, 'updates', signal);
    await seen(gate, 'replies', signal);
  }

  /**
   * Sends a signed block_actions click on the Approve button of the card that was received.
   * @param {Gate} gate
   */
  click(gate) {
    const { ts = '', blocks = [] } = gate.cards[gate.cards.length - 1];
    gate.clickedTs = ts;
    const block = blocks.find(({ type }) => type === 'actions');
    const button = block.elements.find((/** @type {any} */ element) => /approve/i.test(element.text.text));
    const payload = {
      type: 'block_actions',
      api_app_id: 'A1',
      team: { id: 'T1', domain: 'bench' },
      user: { id: 'U0APPROVER', username: 'approver', team_id: 'T1' },
      channel: { id: CHANNEL, name: 'approvals' },
      container: { type: 'message', message_ts: ts, channel_id: CHANNEL, is_ephemeral: false },
      message: { type: 'message', ts, bot_id: 'B1', blocks },
      trigger_id: `${ts}.1`,
      actions: [{ ...button, block_id: block.block_id ?? 'b1', action_ts: ts }],
    };
    const body = `payload=${encodeURIComponent(JSON.stringify(payload))}`;
    const now = Math.floor(Date.now() / 1000);
    const headers = {
      'content-type': 'application/x-www-form-urlencoded',
      'x-slack-request-timestamp': now,
      'x-slack-signature': `v0=${createHmac('sha256', SECRET).update(`v0:${now}:${body}`).digest('hex')}`,
    };
    return this.request('/slack/events', { headers }, body);
  }

  /**
   * One gate from opening to reply. One that stalls is left for `faults` to count.
   * @param {Gate} gate
   */
  async runGate(gate) {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    try {
      await this.open(gate, signal);
      await this.approve(gate, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  /**
   * Does `act` with `count` new gates, 16 at a time, appending each to `started`.
   * @param {number} count
   * @param {(gate: Gate) => Promise<unknown>} [act]
   * @param {Gate[]} [started]
   */
  async withGates(count, act = (gate) => this.runGate(gate), started = []) {
    await inFlight(async () => {
      while (started.length < count) {
        const gate = this.newGate();
        started.push(gate);
        await act(gate);
      }
    });
    return started;
  }
}

/** @param {() => Promise<void>} loop */
const inFlight = (loop) => Promise.all(Array.from({ length: IN_FLIGHT }, loop));

/**
 * A caller retries a failed open with the same key, and an approver clicks again after an error.
 * @param {() => Promise<string | null>} send
 * @param {AbortSignal} signal
 */
async function insist(send, signal) {
  for (;;) {
    const answer = await send();
    if (answer !== null) return answer;
    await sleep(100, null, { signal });
  }
}

/**
 * @param {Gate} gate
 * @param {import('./standin.mjs').Sort} sort
 * @param {AbortSignal} signal
 */
async function seen(gate, sort, signal) {
  while (gate[sort].length === 0) await once(gate, 'seen', { signal });
}

export { Rig, inFlight };
