// Runs the parts of the benchmark that are named, or all, and prints each one's figures and verdicts.
// ROUNDS (default 5) sets how many alternating rounds a median is taken over.
import * as compare from './compare.mjs';
import { endurance } from './endurance.mjs';
import { medians } from './figures.mjs';
import * as history from './history.mjs';
import * as scale from './scale.mjs';
import { passedCalls } from './tools.mjs';

const ROUNDS = Number(process.env.ROUNDS ?? 5);
const SLACKS_LIMIT_MS = 3000;

/** @param {Record<string, number>} figures */
const rounded = (figures) => Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, Number(value.toFixed(2))]));

/** @param {Record<string, Record<string, number>>} columns */
function show(columns) {
  const figures = Object.keys(Object.values(columns)[0]);
  /** @param {string} figure */
  const row = (figure) => Object.entries(columns).map(([name, column]) => [name, column[figure]]);
  console.table(Object.fromEntries(figures.map((figure) => [figure, rounded(Object.fromEntries(row(figure)))])));
}

/**
 * @param {string} target
 * @param {number} value
 * @param {boolean} isMet
 */
function verdict(target, value, isMet) {
  console.log(`${isMet ? 'met   ' : 'MISSED'} ${target}: ${Number(value.toFixed(2))}`);
}

/**
 * The contenders take turns for each round. Gives each one's medians.
 * @template {Record<string, number>} Figures
 * @param {Record<string, () => Promise<Figures>>} contenders
 */
async function alternate(contenders) {
  const entries = Object.entries(contenders).map(([name, run]) => ({ name, run, rounds: /** @type {Figures[]} */ ([]) }));
  for (let round = 0; round < ROUNDS; round += 1) {
    for (const { run, rounds } of entries) rounds.push(await run());
  }
  return Object.fromEntries(entries.map(({ name, rounds }) => [name, medians(rounds)]));
}

/** @param {Record<string, Record<string, number>>} columns of times in milliseconds */
function showTimes(columns) {
  console.table(Object.fromEntries(Object.entries(columns).map(([name, times]) => [name, rounded(times)])));
  for (const [name, times] of Object.entries(columns)) {
    const slowest = Math.max(...Object.values(times));
    verdict(`${name}, under 100 ms`, slowest, slowest < 100);
  }
}

/** @type {Record<string, () => Promise<void>>} */
const PARTS = {
  async load() {
    const { signoff, withChecks, bolt } = await alternate({
      signoff: () => compare.load('signoff'),
      withChecks: () => compare.load('signoff', { extra: 'checks.toml' }),
      bolt: () => compare.load('bolt'),
    });
    show({ signoff, withChecks, bolt });
    const speed = signoff.gatesPerSecond / bolt.gatesPerSecond;
    verdict("gates per second, at least 3 × Bolt's", speed, speed >= 3);
    for (const [figure, most] of /** @type {const} */ ([['cpuMsPerGate', 0.33], ['clickAckP99Ms', 0.6], ['peakMiB', 0.18]])) {
      const ratio = signoff[figure] / bolt[figure];
      verdict(`${figure}, at most ${most} × Bolt's`, ratio, ratio <= most);
    }
  },

  async postgres() {
    const { oneNode, twoNodes, bolt } = await alternate({
      oneNode: () => compare.load('signoff', { postgresNodes: 1 }),
      twoNodes: () => compare.load('signoff', { postgresNodes: 2 }),
      bolt: () => compare.load('bolt'),
    });
    show({ oneNode, twoNodes, bolt });
    const speed = oneNode.gatesPerSecond / bolt.gatesPerSecond;
    verdict("gates per second on one node, at least Bolt's", speed, speed >= 1);
  },

  async kills() {
    const [signoff, bolt] = [await compare.kills('signoff'), await compare.kills('bolt')];
    show({ signoff, bolt });
    for (const fault of /** @type {const} */ ([
      'duplicateEffects', 'lostEffects', 'staleCards', 'neverAccepted', 'lostCards', 'neverAcked', 'lostReplies',
      'duplicateCards', 'duplicateReplies',
    ])) {
      verdict(`${fault}, none`, signoff[fault], signoff[fault] === 0);
    }
  },

  async endurance() {
    const { seen, wrong } = await endurance();
    show({ signoff: seen });
    for (const [fault, count] of Object.entries(wrong)) verdict(`${fault}, none`, count, count === 0);
  },

  async history() {
    const rigs = [await history.withHistory(), await history.withoutHistory()];
    showTimes(await history.consolePages(rigs[0]));
    showTimes(await history.lists(rigs[0]));
    const { full, empty } = await alternate({ full: () => history.latencies(rigs[0]), empty: () => history.latencies(rigs[1]) });
    show({ verifyFull: await history.verify(rigs[0]), verifyEmpty: await history.verify(rigs[1]) });
    for (const rig of rigs) await rig.stop();
    show({ full, empty });
    for (const figure of /** @type {const} */ (['openP99Ms', 'clickP99Ms', 'listP99Ms'])) {
      const ratio = full[figure] / empty[figure];
      verdict(`${figure}, within 2 × an empty database's`, ratio, ratio <= 2);
    }
  },

  async sealing() {
    const { signoff } = await alternate({ signoff: scale.sealing });
    show({ signoff });
    verdict("the sealer's share of a gate's CPU, under 5%", signoff.sealingPercent, signoff.sealingPercent < 5);
  },

  async waiters() {
    const signoff = await scale.waiters();
    show({ signoff });
    verdict('every waiter told', signoff.told, signoff.told === signoff.waiters);
    verdict('peak MiB, under 200', signoff.peakMiB, signoff.peakMiB < 200);
    verdict('slowest click, within 3000 ms', signoff.slowestClickAckMs, signoff.slowestClickAckMs < SLACKS_LIMIT_MS);
  },

  async tools() {
    const ways = await passedCalls();
    show(ways);
    for (const way of ['stdio', 'http']) {
      const added = ways[way].medianMs - ways.direct.medianMs;
      verdict(`added to the median over ${way}, under 5 ms`, added, added < 5);
    }
  },

  async due() {
    const signoff = await scale.due();
    show({ signoff });
    verdict('every gate swept', signoff.cardsExpired, signoff.cardsExpired === signoff.due);
    verdict('slowest click, within 3000 ms', signoff.slowestClickAckMs, signoff.slowestClickAckMs < SLACKS_LIMIT_MS);
  },
};

async function main() {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
  const named = process.argv.slice(2);
  const unknown = named.find((name) => !Object.hasOwn(PARTS, name));
  if (unknown) throw new Error(`there is no part called ${unknown}; use ${Object.keys(PARTS).join(', ')}`);
  for (const name of named.length > 0 ? named : Object.keys(PARTS)) {
    console.log(`\n${name}`);
    await PARTS[name]();
  }
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
