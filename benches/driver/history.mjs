// What is measured on a database with a long history.
import { spawn } from 'node:child_process';
import fs from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { assertFaultless, clickAcks, percentile } from './figures.mjs';
import { Rig } from './rig.mjs';

const SETTLED = 1_000_000;
const PENDING = 100_000;
const GATES_A_DAY = 3000;
const DAY_MS = 86_400_000;
const UNSEAL = 'DELETE FROM checkpoint; DELETE FROM leaves; UPDATE events SET leaf = NULL';

/**
 * The ten digits with which the id of a gate of that time begins.
 * @param {number} ms
 */
const idDigits = (ms) => ms.toString(32).padStart(10, '0').replace(/./g, (digit) => '0123456789ABCDEFGHJKMNPQRSTVWXYZ'[parseInt(digit, 32)]);

/** A server whose database holds a million settled gates, and among them 100,000 pending ones. */
async function withHistory() {
  const begun = Date.now();
  const rig = await Rig.start('signoff');
  const [settled, pending] = [rig.newGate(), rig.newGate()];
  await rig.open(settled, undefined, { subject: 'the-subject' });
  await rig.approve(settled);
  await rig.open(pending, undefined, { subject: 'the-subject' });
  await sleep(500);
  await rig.peer.kill();

  // Copies of those two real gates, with their events, under older ids.
  const db = new Database(rig.database);
  db.exec('PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000');
  // As an upgrade would find them, since no server has vouched for the copies.
  db.exec(`${UNSEAL}; UPDATE events SET binding = NULL, mac = NULL`);
  const total = SETTLED + PENDING;
  db.function('id_digits', (daysAgo) => idDigits(begun - Number(daysAgo) * DAY_MS));
  db.exec(`CREATE TEMP TABLE copies AS
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${total})
    SELECT printf('gate_%s%016d', id_digits((${total} - i) / ${GATES_A_DAY}), i) AS new_id,
           iif(i % ${total / PENDING} = 0, '${pending.serverId}', '${settled.serverId}') AS old_id, i FROM n`);
  // One requester may not have that many pending, so they are shared among twenty.
  const requester = `iif(state = 'pending' AND i % 20 > 0, requester || (i % 20), requester)`;
  // Each has a word of its own in its title, which the digest does not cover. The settled ones are spread over a year.
  const day = `date('now', iif(state = 'pending', 0, (i - ${total}) / ${GATES_A_DAY}) || ' days')`;
  const worded = `replace(replace(document, '? ${settled.id}', '? order_' || i), '? ${pending.id}', '? order_' || i)`;
  const renamed = `replace(${worded}, '"id":"bench"', '"id":"' || substr(${requester}, length('agent:_')) || '"')`;
  // The older half has subjects and a decider that no recent gate has, which is the hardest case for a list.
  const subject = `iif(i <= ${total / 2}, 'retired:', 'order:') || i`;
  const decider = `iif(state <> 'pending' AND i <= ${total / 2}, 'U0RETIRED', 'U0APPROVER')`;
  const filed = `replace(replace(${renamed}, 'the-subject', ${subject}), 'U0APPROVER', ${decider})`;
  const document = `replace(replace(${filed}, old_id, new_id), date('now'), ${day})`;
  const age = `1000 * (unixepoch(date('now')) - unixepoch(${day}))`;
  const times = { opened_at: `opened_at - ${age}`, decided_at: `decided_at - ${age}` };
  const decided_by = `replace(decided_by, 'U0APPROVER', ${decider})`;
  const cohort = 'cohort || (i % 20)';
  copy(db, 'gates', 'id', { id: 'new_id', requester, subject, decided_by, cohort, idempotency_key: 'new_id', ...times, document });
  copy(db, 'audience', 'gate_id', { gate_id: 'new_id', name: `iif(i <= ${total / 2}, replace(name, 'U0APPROVER', 'U0RETIRED'), name)` });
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
  const listTimes = [];
  const batch = await rig.withGates(3000, async (gate) => {
    await rig.runGate(gate);
    for (const query of gate.id.endsWith('0') ? ['', '?state=pending'] : []) {
      const began = performance.now();
      if ((await rig.request(`/v1/gates${query}`)) === null) throw new Error('a list failed');
      listTimes.push(performance.now() - began);
    }
  });
  await sleep(500); // a card's last edit may follow its reply
  assertFaultless(batch);
  return {
    openP99Ms: percentile(batch.map((gate) => gate.acceptedAt - gate.openedAt), 0.99),
    clickP99Ms: percentile(clickAcks(batch), 0.99),
    listP99Ms: percentile(listTimes, 0.99),
  };
}

/**
 * The first of 21 loads, which may have to read the disk, and the slowest of the rest.
 * @param {Rig} rig
 * @param {(attempt: number) => string} route
 * @param {import('node:http').OutgoingHttpHeaders} headers
 * @param {(answer: string) => boolean} isRight
 */
async function timeLoads(rig, route, headers, isRight) {
  const times = [];
  for (let attempt = 0; attempt <= 20; attempt += 1) {
    const began = performance.now();
    const answer = await rig.request(route(attempt), { headers });
    times.push(performance.now() - began);
    if (answer === null || !isRight(answer)) throw new Error(`${route(attempt)} gave the wrong answer`);
  }
  return { firstMs: times[0], slowestMs: percentile(times.slice(1), 1) };
}

/**
 * Each of the API's filters but `search`, where it matches nothing, little, much, or only what is old. They are asked by an admin, by the
 * approver, and by the agent that opened nearly every gate. Some are also asked in pairs.
 * @param {Rig} rig
 */
async function lists(rig) {
  const longAgo = new Date(Date.now() - 300 * DAY_MS).toISOString();
  const expected = {
    'state=pending': 50, 'state=succeeded': 50, 'state=failed': 0, 'kind=deploy': 50, 'kind=none': 0, 'requester=bench': 50,
    'requester=nobody': 0, 'subject_prefix=none': 0, 'subject_prefix=order:777778': 1, 'subject_prefix=order:': 50,
    'subject_prefix=retired:': 50, 'decided_by=nobody': 0, 'decided_by=U0APPROVER': 50, 'decided_by=U0RETIRED': 50,
    [`since=${longAgo}`]: 50, [`until=${longAgo}`]: 50, 'until=2001-01-01T00:00:00Z': 0, 'id_prefix=gate_00': 0, 'words=zebra': 0,
    'words=billing': 50, 'kind=deploy&state=failed': 0, 'requester=bench&kind=none': 0, 'state=pending&subject_prefix=none': 0,
    'state=succeeded&decided_by=U0RETIRED': 50, [`since=${longAgo}&subject_prefix=order:777778`]: 1,
    [`until=${new Date().toISOString()}&cursor=gate_${idDigits(Date.parse(longAgo))}${'0'.repeat(16)}`]: 50,
  };
  /** @param {string} person */
  const tokenOf = (person) => rig.onTheHost('token', 'create', '--person', person);
  const tokens = { admin: tokenOf('admin'), approver: tokenOf('approver'), agent: rig.token };
  /** @type {Record<string, Record<string, number>>} */
  const times = {};
  for (const [query, count] of Object.entries(expected)) {
    for (const [who, token] of Object.entries(tokens)) {
      const headers = { authorization: `Bearer ${token}` };
      const { firstMs, slowestMs } = await timeLoads(rig, () => `/v1/gates?${query}`, headers, (page) => JSON.parse(page).gates.length === count);
      times[query] = { ...times[query], [`${who}FirstMs`]: firstMs, [`${who}SlowestMs`]: slowestMs };
    }
  }
  return times;
}

/**
 * Each of the console's pages, for an approver of every gate.
 * @param {Rig} rig
 */
async function consolePages(rig) {
  const headers = { cookie: await rig.signIn('approver') };
  /** @param {(attempt: number) => string} page @param {string} expected */
  const load = (page, expected) => timeLoads(rig, (attempt) => `/console/${page(attempt)}`, headers, (text) => text.includes(expected));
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

/** A server with no history, but for a page of pending gates so that its lists are as long. */
async function withoutHistory() {
  const rig = await Rig.start('signoff');
  await rig.withGates(50, (gate) => rig.open(gate));
  return rig;
}

export { UNSEAL, catchesUp, consolePages, latencies, lists, verify, withHistory, withoutHistory };
