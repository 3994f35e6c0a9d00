// What is measured for both signoff and Bolt: speed under load, and what kill -9 does.
import { setTimeout as sleep } from 'node:timers/promises';
import { assertFaultless, clickAcks, faults, percentile } from './figures.mjs';
import { machineCpuMs } from './peer.mjs';
import { Rig } from './rig.mjs';

const WARM_UP = 1000;
const GATES = 5000;
const KILLS = 100;
const GATES_BETWEEN_KILLS = 50;

/**
 * @param {'signoff' | 'bolt'} name
 * @param {import('./rig.mjs').Setup} [setup]
 */
async function load(name, setup = {}) {
  const rig = await Rig.start(name, setup);
  await sleep(1000);
  const idle = rig.usage();
  await rig.withGates(WARM_UP);
  await sleep(500);

  const before = { peer: rig.usage(), machine: machineCpuMs(), driver: process.cpuUsage(), at: performance.now() };
  const batch = await rig.withGates(GATES);
  const wallMs = performance.now() - before.at;
  await sleep(500); // the last gates' bookkeeping counts towards CPU time
  const after = rig.usage();
  const peerMs = after.cpuMs - before.peer.cpuMs;
  const { user, system } = process.cpuUsage(before.driver);
  const driverMs = (user + system) / 1000;
  const otherMs = machineCpuMs() - before.machine - peerMs - driverMs;

  // With the machine otherwise idle, to show that no poll sits between a click and its effect.
  const alone = [];
  for (let count = 0; count < 100; count += 1) {
    const gate = rig.newGate();
    await rig.open(gate);
    await sleep(5);
    await rig.approve(gate);
    alone.push(gate.effects[0].at - gate.clickedAt);
  }
  await rig.stop();
  assertFaultless(batch);
  if (setup.extra === 'checks.toml' && batch.some((gate) => gate.lookups.length < 2 || gate.confirms.length < 1)) throw new Error('a check was not made');
  return {
    gatesPerSecond: GATES / (wallMs / 1000),
    cpuMsPerGate: peerMs / GATES,
    clickAckP50Ms: percentile(clickAcks(batch), 0.5),
    clickAckP99Ms: percentile(clickAcks(batch), 0.99),
    idleClickToEffectP50Ms: percentile(alone, 0.5),
    slackCallsPerGate: batch.reduce((sum, g) => sum + g.cards.length + g.updates.length + g.replies.length, 0) / GATES,
    idleMiB: idle.rssMiB,
    peakMiB: after.peakMiB,
    driverCpuMsPerGate: driverMs / GATES,
    otherCpuMsPerGate: Math.max(0, otherMs / GATES), // PostgreSQL, the kernel's work for the disk, and any unrelated load
  };
}

/** @param {'signoff' | 'bolt'} name */
async function kills(name) {
  const rig = await Rig.start(name, { delayMs: 50 });
  /** @type {import('./standin.mjs').Gate[]} */
  const batch = [];
  const running = rig.withGates((KILLS + 1) * GATES_BETWEEN_KILLS, undefined, batch);
  let inFlightAtKills = 0;
  for (let kill = 1; kill <= KILLS; kill += 1) {
    // Evenly spaced through the run, and blind to what any one gate is doing.
    while (batch.length < kill * GATES_BETWEEN_KILLS) await sleep(10);
    await sleep(Math.random() * 100);
    inFlightAtKills += batch.filter((gate) => gate.replies.length === 0).length;
    await rig.peer.kill();
    await rig.peer.start();
  }
  await running;
  await sleep(20_000); // late retries may still repair or repeat something
  await rig.stop();
  return { gates: batch.length, inFlightAtKills, ...faults(batch) };
}

export { kills, load };
