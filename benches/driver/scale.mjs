// What is measured for signoff alone: sealing, many waiters, and many deadlines at once.
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { assertFaultless, clickAcks, percentile } from './figures.mjs';
import { UNSEAL, catchesUp } from './history.mjs';
import { Rig, inFlight } from './rig.mjs';

const CROWD = 10_000;

/** @typedef {import('./standin.mjs').Gate} Gate */

/**
 * What the sealer costs. Rounds differ by more than that, so after one the server seals the same events again, with
 * nothing else to do. The cost of a start is taken off.
 */
async function sealing() {
  const rig = await Rig.start('signoff');
  await rig.withGates(CROWD);
  await sleep(2000);
  const gateMs = rig.peer.usage().cpuMs;
  /** @param {string} statements */
  const startAfter = async (statements) => {
    await rig.peer.kill();
    new Database(rig.database).exec(statements).close();
    await rig.peer.start();
    await sleep(3000);
    await catchesUp(rig, 'SELECT 1 FROM events WHERE leaf IS NULL');
    return rig.peer.usage().cpuMs;
  };
  const sealMs = (await startAfter(UNSEAL)) - (await startAfter(''));
  await rig.stop();
  return { cpuMsPerGate: gateMs / CROWD, sealingCpuMsPerGate: sealMs / CROWD, sealingPercent: (100 * sealMs) / gateMs };
}

/** Ten thousand gates, each with a connection that waits for it; then every one is approved. */
async function waiters() {
  const rig = await Rig.start('signoff');
  const batch = await rig.withGates(CROWD, (gate) => rig.open(gate));
  const waits = [];
  for (const gate of batch) {
    const wait = rig.request(`/v1/gates/${gate.serverId}/wait?timeout=60s`, { agent: false, headers: { connection: 'close' } });
    waits.push(wait.then((answer) => ({ answer, afterClickMs: performance.now() - gate.clickedAt })));
    if (waits.length % 100 === 0) await rig.request('/readyz'); // keeps within the listen backlog
  }
  await sleep(2000);
  const queue = [...batch];
  await inFlight(async () => {
    for (let gate = queue.pop(); gate; gate = queue.pop()) await rig.approve(gate);
  });
  const answers = await Promise.all(waits);
  const { peakMiB } = rig.peer.usage();
  await rig.stop();
  assertFaultless(batch);
  const told = answers.filter(({ answer }) => answer !== null && JSON.parse(answer).state === 'succeeded').length;
  const clickToToldP99Ms = percentile(answers.map(({ afterClickMs }) => afterClickMs), 0.99);
  return { waiters: CROWD, told, clickToToldP99Ms, peakMiB, ...clickFigures(batch) };
}

/** Ten thousand gates that expire within one second, while others are clicked at a steady rate. */
async function due() {
  const rig = await Rig.start('signoff');
  const others = await rig.withGates(3000, (gate) => rig.open(gate));
  const deadline = performance.now() + 25_000;
  /** @param {Gate} gate */
  const open = (gate) => rig.open(gate, undefined, { ttl: `${Math.round(deadline - performance.now())}ms` });
  const doomed = await rig.withGates(CROWD, open);
  await sleep(deadline - performance.now());

  // Not waiting for their edits, which queue behind the expired gates' own.
  const presses = [];
  for (const gate of others) {
    if (!doomed.findLast(({ updates }) => updates.length === 0)) break;
    presses.push(rig.press(gate));
    await sleep(20);
  }
  await Promise.all(presses);
  const clicked = others.slice(0, presses.length);
  await sleep(3000);
  await rig.stop();
  assertFaultless(clicked);
  const edits = doomed.flatMap(({ updates }) => updates.slice(-1)).filter(({ ending }) => ending === 'Expired');
  const lastEditAfterS = (Math.max(...edits.map(({ at }) => at)) - deadline) / 1000;
  return { due: CROWD, cardsExpired: edits.length, lastEditAfterS, ...clickFigures(clicked) };
}

/** @param {Gate[]} batch */
function clickFigures(batch) {
  const acks = clickAcks(batch);
  return { clicks: batch.length, clickAckP99Ms: percentile(acks, 0.99), slowestClickAckMs: percentile(acks, 1) };
}

export { due, sealing, waiters };
