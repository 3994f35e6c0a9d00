// Runs the parts of the benchmark that are named, or all, and prints each one's figures and verdicts.
// ROUNDS (default 5) sets how many alternating rounds a median is taken over.
import * as compare from './compare.mjs';
import { medians } from './figures.mjs';
import * as scale from './scale.mjs';
import { passedCalls } from './tools.mjs';

const ROUNDS = Number(process.env.ROUNDS ?? 5);
const SLACKS_LIMIT_MS = 3000;

/** @param {Record<string, Record<string, number>>} columns */
function show(columns) {
  const figures = Object.keys(Object.values(columns)[0]);
  /** @param {string} figure */
  const row = (figure) => Object.entries(columns).map(([name, column]) => [name, Number(column[figure].toFixed(2))]);
  console.table(Object.fromEntries(figures.map((figure) => [figure, Object.fromEntries(row(figure))])));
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
 * @template {Record<string, number>} Figures
 * @param {() => Promise<Figures>} first
 * @param {() => Promise<Figures>} second
 */
async function alternate(first, second) {
  const [firsts, seconds] = [/** @type {Figures[]} */ ([]), /** @type {Figures[]} */ ([])];
  for (let round = 0; round < ROUNDS; round += 1) {
    firsts.push(await first());
    seconds.push(await second());
  }
  return [medians(firsts), medians(seconds)];
}

/** @type {Record<string, () => Promise<void>>} */
const PARTS = {
  async load() {
    const [signoff, bolt] = await alternate(() => compare.load('signoff'), () => compare.load('bolt'));
    show({ signoff, bolt });
    const speed = signoff.gatesPerSecond / bolt.gatesPerSecond;
    verdict("gates per second, at least 2 × Bolt's", speed, speed >= 2);
    for (const [figure, most] of /** @type {const} */ ([['cpuMsPerGate', 0.5], ['clickAckP99Ms', 1], ['peakMiB', 0.25]])) {
      const ratio = signoff[figure] / bolt[figure];
      verdict(`${figure}, at most ${most} × Bolt's`, ratio, ratio <= most);
    }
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

  async history() {
    const rigs = [await scale.withHistory(), await scale.withoutHistory()];
    const pages = await scale.consolePages(rigs[0]);
    show(pages);
    for (const [page, times] of Object.entries(pages)) {
      for (const [figure, ms] of Object.entries(times)) verdict(`${page}, ${figure}, under 100`, ms, ms < 100);
    }
    const [full, empty] = await alternate(() => scale.latencies(rigs[0]), () => scale.latencies(rigs[1]));
    show({ verifyFull: await scale.verify(rigs[0]), verifyEmpty: await scale.verify(rigs[1]) });
    for (const rig of rigs) await rig.stop();
    show({ full, empty });
    for (const figure of /** @type {const} */ (['openP99Ms', 'clickP99Ms', 'listP99Ms'])) {
      const ratio = full[figure] / empty[figure];
      verdict(`${figure}, within 2 × an empty database's`, ratio, ratio <= 2);
    }
  },

  async sealing() {
    const rounds = [];
    for (let round = 0; round < ROUNDS; round += 1) rounds.push(await scale.sealing());
    const signoff = medians(rounds);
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
