// What is measured for signoff alone: a long history, many waiters, and many deadlines at once.
import { spawn } from 'node:child_process';
import fs from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { assertFaultless, clickAcks, percentile } from './figures.mjs';
import { Rig, inFlight } from './rig.mjs';

const SETTLED = 1_000_000;
const PENDING = 100_000;
const CROWD = 10_000;
const GATES_A_DAY = 3000;
const UNSEAL = 'DELETE FROM checkpoint; DELETE FROM leaves; UPDATE events SET leaf = NULL';

/** @typedef {import('./standin.mjs').Gate} Gate */

/** A server whose database holds a million settled gates, and among them 100,000 pending ones. */
async function withHistory() {
  const rig = await Rig.start('signoff');
  const [settled] = await rig.withGates(1);
  const [pending] = await rig.withGates(1, (gate) => rig.open(gate));
  await sleep(500);
  await rig.peer.kill();

  // Copies of those two real gates, with their events, under older ids.
  const db = new Database(rig.database);
  db.exec('PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000');
  // As an upgrade would find them, since no server has vouched for the copies.
  db.exec(`${UNSEAL}; UPDATE events SET binding = NULL, mac = NULL`);
  const total = SETTLED + PENDING;
  db.exec(`CREATE TEMP TABLE copies AS
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${total})
    SELECT printf('gate_00%024d', i) AS new_id,
           iif(i % ${total / PENDING} = 0, '${pending.serverId}', '${settled.serverId}') AS old_id, i FROM n`);
  // One requester may not have that many pending, so they are shared among twenty.
  const requester = `iif(state = 'pending' AND i % 20 > 0, requester || (i % 20), requester)`;
  // Each has a word of its own in its title, which the digest does not cover. The settled ones are spread over a year.
  const day = `date('now', iif(state = 'pending', 0, (i - ${total}) / ${GATES_A_DAY}) || ' days')`;
  const worded = `replace(replace(document, '? ${settled.id}', '? order_' || i), '? ${pending.id}', '? order_' || i)`;
  const renamed = `replace(${worded}, '"id":"bench"', '"id":"' || substr(${requester}, length('agent:_')) || '"')`;
  const document = `replace(replace(${renamed}, old_id, new_id), date('now'), ${day})`;
  const age = `1000 * (unixepoch(date('now')) - unixepoch(${day}))`;
  const times = { opened_at: `opened_at - ${age}`, decided_at: `decided_at - ${age}` };
  const cohort = 'cohort || (i % 20)';
  copy(db, 'gates', 'id', { id: 'new_id', requester, cohort, idempotency_key: 'new_id', ...times, document });
  copy(db, 'messages', 'gate_id', { gate_id: 'new_id' });
  copy(db, 'events', 'gate_id', { id: 'NULL', gate_id: 'new_id' });
  db.close();
  const began = performance.now();
  rig.onTheHost('record', 'key', '--adopt');
  console.log(`the history was sealed after ${Math.round((performance.now() - began) / 1000)} s`);
  await rig.peer.start();
  console.log(`the history was indexed after ${Math.round(await catchesUp(rig, 'SELECT 1 FROM search_backlog'))} s`);
  const started = new Database(rig.database, { readonly: true });
  const stillPending = Number(started.prepare("SELECT count(*) FROM gates WHERE state = 'pending'").pluck().get());
  started.close();
  if (stillPending < PENDING) throw new Error(`the server left only ${stillPending} of the copies pending`);
  return rig;
}

/**
 * Waits until the server has worked off a backlog, and gives the seconds that it took.
 * @param {Rig} rig
 * @param {string} backlog
 */
async function catchesUp(rig, backlog) {
  const began = performance.now();
  const db = new Database(rig.database, { readonly: true });
  while (db.prepare(`${backlog} LIMIT 1`).get()) await sleep(500);
  db.close();
  return (performance.now() - began) / 1000;
}

/**
 * @param {Database.Database} db
 * @param {string} table
 * @param {string} gateColumn
 * @param {Record<string, string>} changed SQL for the columns that differ in a copy
 */
function copy(db, table, gateColumn, changed) {
  const columns = /** @type {string[]} */ (db.prepare('SELECT name FROM pragma_table_info(?)').pluck().all(table));
  db.exec(`CREATE TEMP TABLE original AS SELECT * FROM ${table};
    INSERT INTO ${table} SELECT ${columns.map((column) => changed[column] ?? column)}
    FROM copies CROSS JOIN original ON ${gateColumn} = old_id;
    DROP TABLE original`);
}

/**
 * The p99 of opening, clicking and listing, under the usual load with two lists after every tenth gate.
 * @param {Rig} rig
 */
async function latencies(rig) {
  /** @type {number[]} */
  const lists = [];
  const batch = await rig.withGates(3000, async (gate) => {
    await rig.runGate(gate);
    for (const query of gate.id.endsWith('0') ? ['', '?state=pending'] : []) {
      const began = performance.now();
      if ((await rig.request(`/v1/gates${query}`)) === null) throw new Error('a list failed');
      lists.push(performance.now() - began);
    }
  });
  await sleep(500); // a card's last edit may follow its reply
  assertFaultless(batch);
  const began = performance.now();
  // It reads every gate, which takes longer than the driver waits for anything else.
  const found = await rig.request('/v1/gates?subject_prefix=nothing', { timeout: 60_000 });
  if (found === null) throw new Error('a search failed');
  return {
    fruitlessSearchMs: performance.now() - began,
    openP99Ms: percentile(batch.map((gate) => gate.acceptedAt - gate.openedAt), 0.99),
    clickP99Ms: percentile(clickAcks(batch), 0.99),
    listP99Ms: percentile(lists, 0.99),
  };
}

/**
 * Each of the console's pages, for an approver of every gate: its first load, which may have to read the disk, and the
 * slowest of the next twenty.
 * @param {Rig} rig
 */
async function consolePages(rig) {
  const headers = { cookie: await rig.signIn('approver') };
  /** @param {(attempt: number) => string} page @param {string} expected */
  const load = async (page, expected) => {
    const times = [];
    for (let attempt = 0; attempt <= 20; attempt += 1) {
      const began = performance.now();
      const text = await rig.request(`/console/${page(attempt)}`, { headers });
      times.push(performance.now() - began);
      if (!text?.includes(expected)) throw new Error(`/console/${page(attempt)} does not say "${expected}"`);
    }
    return { firstMs: times[0], slowestMs: percentile(times.slice(1), 1) };
  };
  return {
    queue: await load(() => '', 'Read these 50 together'),
    searchForOne: await load((attempt) => `history?search=order_${1 + attempt * 50_001}`, 'Deploy billing'),
    searchForAll: await load(() => 'history?search=weekly+billing', 'Older gates'),
    searchForNone: await load((attempt) => `history?search=billing+zebra${attempt}`, 'No gate matches.'),
  };
}

/**
 * `signoff verify` of the whole database.
 * @param {Rig} rig
 */
async function verify(rig) {
  const began = performance.now();
  const child = spawn(String(process.env.SIGNOFF_BIN), ['verify'], { env: rig.hostSettings, stdio: 'inherit' });
  let peakMiB = 0;
  while (child.exitCode === null && child.signalCode === null) {
    const status = await fs.readFile(`/proc/${child.pid}/status`, 'utf8').catch(() => '');
    peakMiB = Math.max(peakMiB, Number(status.match(/VmHWM:\s+(\d+)/)?.[1] ?? 0) / 1024);
    await sleep(20);
  }
  if (child.exitCode !== 0) throw new Error('the record does not verify');
  return { seconds: (performance.now() - began) / 1000, peakMiB };
}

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

/** A server with no history, but for a page of pending gates so that its lists are as long. */
async function withoutHistory() {
  const rig = await Rig.start('signoff');
  await rig.withGates(50, (gate) => rig.open(gate));
  return rig;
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

export { consolePages, due, latencies, sealing, verify, waiters, withHistory, withoutHistory };
