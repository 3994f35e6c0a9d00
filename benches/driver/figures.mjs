// Turning what the stand-in saw into figures.

/** @typedef {import('./standin.mjs').Gate} Gate */

/**
 * @param {number[]} samples
 * @param {number} share such as 0.99
 */
function percentile(samples, share) {
  const sorted = samples.filter(Number.isFinite).sort((a, b) => a - b);
  return sorted[Math.ceil(share * sorted.length) - 1];
}

/**
 * The median of each figure over the rounds.
 * @template {Record<string, number>} Figures
 * @param {Figures[]} rounds
 */
function medians(rounds) {
  const entries = Object.keys(rounds[0]).map((key) => [key, percentile(rounds.map((round) => round[key]), 0.5)]);
  return /** @type {Figures} */ (Object.fromEntries(entries));
}

/** @param {Gate[]} batch */
const clickAcks = (batch) => batch.map((gate) => gate.ackedAt - gate.clickedAt);

/**
 * Counts the gates with each kind of fault.
 * @param {Gate[]} batch
 */
function faults(batch) {
  /** @param {(gate: Gate) => unknown} test */
  const count = (test) => batch.filter(test).length;
  /** @param {Gate} gate */
  const saidUnknown = (gate) => gate.replies.some(({ body = '' }) => /unknown/i.test(body));
  /** @param {Gate} gate */
  const isStale = (gate) =>
    [gate.clickedTs, ...gate.updates.map(({ ts }) => ts)].some((ts) => !gate.updates.findLast((edit) => edit.ts === ts)?.ending);
  return {
    neverAccepted: count((g) => !g.acceptedAt),
    lostCards: count((g) => g.acceptedAt && g.cards.length === 0),
    duplicateCards: count((g) => g.cards.length > 1),
    neverAcked: count((g) => g.clickedAt && !g.ackedAt),
    lostEffects: count((g) => g.ackedAt && g.effects.length === 0 && !saidUnknown(g)),
    reportedUnknown: count(saidUnknown),
    unknownAndNeverSent: count((g) => saidUnknown(g) && g.effects.length === 0),
    duplicateEffects: count((g) => g.effects.length > 1),
    staleCards: count((g) => g.ackedAt && isStale(g)),
    copiesNeverEdited: count((g) => g.ackedAt && g.cards.some(({ ts }) => !g.updates.some((edit) => edit.ts === ts))),
    lostReplies: count((g) => g.ackedAt && g.replies.length === 0),
    duplicateReplies: count((g) => g.replies.length > 1),
  };
}

/**
 * A run without kills in which any gate went wrong has measured nothing.
 * @param {Gate[]} batch
 */
function assertFaultless(batch) {
  const found = Object.entries(faults(batch)).filter(([, count]) => count > 0);
  if (found.length > 0) throw new Error(`faults without a crash: ${found.join(' ')}`);
}

export { assertFaultless, clickAcks, faults, medians, percentile };
