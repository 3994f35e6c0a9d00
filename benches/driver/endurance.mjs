// A thousand kills of one signoff on one database, whose kind has a read-back and an undo. Afterwards, what it says of
// each gate is held against what the stand-in saw.
import { setTimeout as sleep } from 'node:timers/promises';
import { faults } from './figures.mjs';
import { Rig, inFlight } from './rig.mjs';

const KILLS = Number(process.env.KILLS ?? 1000);
const SHORTEST_LIFE_MS = 250;
const LONGEST_LIFE_MS = 600;
const PAUSE_BETWEEN_GATES_MS = 500;
const GRANT_MS = 2000;
const LONGEST_RECOVERY_MS = 1_200_000;

/** @typedef {import('./standin.mjs').Gate} Gate */

async function endurance() {
  const rig = await Rig.start('signoff', { delayMs: 20, extra: 'grants.toml' });
  // A read-back that finds nothing is believed only once another has found a success.
  const batch = await rig.withGates(1);
  while (batch[0].undos.length === 0) await sleep(100);

  let kills = 0;
  /** @type {Promise<void>[]} */
  const presses = [];
  const load = inFlight(async () => {
    while (kills < KILLS) {
      const gate = rig.newGate();
      batch.push(gate);
      // Not waited for, since a card that is in doubt is held back for ten seconds.
      presses.push(rig.open(gate, AbortSignal.timeout(LONGEST_RECOVERY_MS)).then(() => rig.press(gate)));
      await sleep(Math.random() * 2 * PAUSE_BETWEEN_GATES_MS);
    }
  });
  for (; kills < KILLS; kills += 1) {
    await sleep(SHORTEST_LIFE_MS + Math.random() * (LONGEST_LIFE_MS - SHORTEST_LIFE_MS));
    await rig.peer.kill();
    await rig.peer.start();
  }
  const pressedAmidKills = batch.filter(({ ackedAt }) => ackedAt).length;
  if (pressedAmidKills < KILLS) throw new Error(`the kills met only ${pressedAmidKills} approved gates`);
  await load;
  await Promise.all(presses);
  await recovers(rig);

  const told = await everyGate(rig);
  console.log(rig.onTheHost('verify'));
  await rig.stop();
  return { seen: { kills, gates: batch.length, pressedAmidKills, ...outcomes([...told.values()]) }, wrong: wrongs(batch, told) };
}

/** @param {Rig} rig */
async function recovers(rig) {
  const signal = AbortSignal.timeout(LONGEST_RECOVERY_MS);
  /** @param {string} query */
  const isNone = async (query) => JSON.parse((await rig.request(`/v1/gates?${query}`)) ?? '').gates.length === 0;
  const isOutboxEmpty = async () => (await rig.request('/metrics'))?.includes('signoff_outbox_depth{to="slack"} 0\n');
  while (!((await isNone('state=approved,running')) && (await isNone('undo=owed')) && (await isOutboxEmpty()))) {
    await sleep(1000, null, { signal });
  }
}

/**
 * @param {Rig} rig
 * @returns {Promise<Map<string, any>>} as the API gives them, by id
 */
async function everyGate(rig) {
  const gates = new Map();
  for (let cursor = ''; cursor !== null; ) {
    const page = JSON.parse((await rig.request(`/v1/gates?limit=200&cursor=${cursor}`)) ?? '');
    for (const gate of page.gates) gates.set(gate.id, gate);
    cursor = page.next_cursor;
  }
  return gates;
}

/** @param {any[]} told */
function outcomes(told) {
  return {
    succeeded: told.filter(({ state }) => state === 'succeeded').length,
    notRun: told.filter(({ state }) => state === 'not_run').length,
    settledByAReadBack: told.filter(({ outcome }) => outcome?.read_back).length,
  };
}

/**
 * @param {Gate[]} batch
 * @param {Map<string, any>} told
 */
function wrongs(batch, told) {
  /** @param {(gate: Gate, state: string) => unknown} test */
  const count = (test) => batch.filter((gate) => test(gate, told.get(gate.serverId)?.state)).length;
  const { duplicateEffects, duplicateCards, staleCards, lostReplies } = faults(batch);
  return {
    duplicateGates: told.size - batch.length,
    duplicateEffects,
    duplicateCards,
    duplicateReplies: count(({ replies }) => new Set(replies.map(({ body = '' }) => JSON.parse(body).text)).size < replies.length),
    lostReplies,
    staleCards,
    unknown: count((_, state) => state === 'unknown'),
    lostOrWronglyRecorded: count(({ effects }, state) => state !== (effects.length > 0 ? 'succeeded' : 'not_run')),
    leftGranted: count(({ effects, undos }) => effects.some(({ at }) => !undos.some((undo) => undo.at > at))),
    takenBackEarly: count(({ clickedAt, undos }) => undos.some(({ at }) => at < clickedAt + GRANT_MS)),
  };
}

export { endurance };
