// An approval bot on Bolt for JavaScript and SQLite. A benchmark peer: its gate
// API has no authentication, so it listens on loopback only.
//
// Settings: PORT, STAND_IN, SLACK_API_URL, SLACK_BOT_TOKEN, SLACK_SIGNING_SECRET, DATABASE.
// Unfinished gates are resumed at start-up.
'use strict';
const { App } = require('@slack/bolt');
const Database = require('better-sqlite3');
const { required, readGate, respond, pendingCard, closedCard, threadReply, sendEffect } = require('./common');

const db = new Database(required('DATABASE'));
db.pragma('journal_mode = WAL');
db.pragma('synchronous = FULL');
db.exec(`
  CREATE TABLE IF NOT EXISTS gates (
    id TEXT PRIMARY KEY, channel TEXT NOT NULL, title TEXT NOT NULL, effect TEXT NOT NULL,
    ts TEXT, decision TEXT, user TEXT, outcome TEXT, closed INTEGER NOT NULL DEFAULT 0);
  CREATE TABLE IF NOT EXISTS audit (
    seq INTEGER PRIMARY KEY, gate TEXT NOT NULL, at INTEGER NOT NULL, event TEXT NOT NULL, detail TEXT);
`);

const sql = {
  get: db.prepare('SELECT * FROM gates WHERE id = ?'),
  unfinished: db.prepare('SELECT id FROM gates WHERE ts IS NULL OR (decision IS NOT NULL AND NOT closed)').pluck(),
  open: db.prepare('INSERT OR IGNORE INTO gates (id, channel, title, effect) VALUES (@id, @channel, @title, @effect)'),
  posted: db.prepare('UPDATE gates SET ts = @ts WHERE id = @id AND ts IS NULL'),
  // The compare-and-swap: only the first click changes a row.
  decide: db.prepare(`UPDATE gates SET decision = @decision, user = @user, ts = @ts
                      WHERE id = @id AND decision IS NULL`),
  outcome: db.prepare('UPDATE gates SET outcome = @outcome WHERE id = @id'),
  close: db.prepare('UPDATE gates SET closed = 1 WHERE id = ?'),
  audit: db.prepare('INSERT INTO audit (gate, at, event, detail) VALUES (?, ?, ?, ?)'),
};

/** @param {string} id */
const load = (id) => /** @type {import('./common').Row} */ (sql.get.get(id));

/** Commits a change together with its audit row; false if it changed nothing. */
const record = db.transaction((statement, values, event, detail = null) => {
  const changed = statement.run(values).changes === 1;
  if (changed) sql.audit.run(values.id, Date.now(), event, detail);
  return changed;
});

const app = new App({
  token: required('SLACK_BOT_TOKEN'),
  signingSecret: required('SLACK_SIGNING_SECRET'),
  clientOptions: { slackApiUrl: required('SLACK_API_URL') },
  convoStore: false,
  customRoutes: [
    { path: '/healthz', method: 'GET', handler: (_req, res) => respond(res, 200, {}) },
    {
      path: '/v1/gates',
      method: 'POST',
      handler: (req, res) => openGate(req, res).catch((error) => respond(res, 500, { error: error.message })),
    },
  ],
});

/**
 * @param {import('node:http').IncomingMessage} req
 * @param {import('node:http').ServerResponse} res
 */
async function openGate(req, res) {
  const gate = await readGate(req);
  if (!gate) return respond(res, 400, { error: 'title and input.id are required' });
  const created = record(sql.open, { ...gate, effect: JSON.stringify(gate.effect) }, 'opened');
  await postCard(gate.id);
  respond(res, created ? 201 : 200, { id: gate.id });
}

/** @type {Map<string, Promise<unknown>>} */
const posting = new Map();

/**
 * Posts the card unless one is recorded. Concurrent callers share one attempt.
 * @param {string} id
 */
function postCard(id) {
  const gate = load(id);
  if (!gate.ts && !posting.has(id)) {
    const attempt = app.client.chat.postMessage(pendingCard(gate)).then(({ ts }) => sql.posted.run({ id, ts }));
    posting.set(id, attempt.finally(() => posting.delete(id)));
  }
  return posting.get(id);
}

/**
 * Everything after the decision. An effect with no recorded outcome is sent (again).
 * @param {string} id
 */
async function finish(id) {
  const gate = load(id);
  if (gate.decision === 'approve' && gate.outcome === null) {
    gate.outcome = await sendEffect({ id, effect: JSON.parse(gate.effect) });
    record(sql.outcome, { id, outcome: gate.outcome }, 'performed', gate.outcome);
  }
  await app.client.chat.update(closedCard(gate));
  await app.client.chat.postMessage(threadReply(gate));
  sql.close.run(id);
}

app.action(/^(approve|reject)$/, async (/** @type {any} */ { action, body, ack }) => {
  const click = { id: action.value, decision: action.action_id, user: body.user.id, ts: body.container.message_ts };
  const won = record(sql.decide, click, click.decision, click.user);
  await ack(); // only after the commit
  if (won) await finish(click.id);
});

for (const id of /** @type {string[]} */ (sql.unfinished.all())) {
  (load(id).decision ? finish(id) : postCard(id))?.catch((error) => app.logger.error(error));
}
app.start({ host: '127.0.0.1', port: Number(required('PORT')) });
