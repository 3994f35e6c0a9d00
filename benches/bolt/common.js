// Settings, request parsing, Slack messages and the HTTP effect.
'use strict';
const { randomUUID } = require('node:crypto');
const { json } = require('node:stream/consumers');

/**
 * @typedef {{ id: string, channel: string, title: string }} Opened
 * @typedef {Opened & { effect: string, ts: string, decision: string | null, user: string, outcome: string | null }} Row
 */

/**
 * Reads a required setting. SLACK_API_URL is one, so nothing reaches Slack by default.
 * @param {string} name
 */
function required(name) {
  if (!process.env[name]) throw new Error(`${name} must be set`);
  return process.env[name];
}

/**
 * Parses an open request; null if invalid. The Idempotency-Key is the gate's id.
 * @param {import('node:http').IncomingMessage} req
 */
async function readGate(req) {
  const { title, input } = /** @type {any} */ (await json(req).catch(() => null)) ?? {};
  if (![title, input?.id].every((v) => typeof v === 'string' && v !== '')) return null;
  const effect = { url: `${required('STAND_IN')}/effect/${encodeURIComponent(input.id)}`, body: input };
  return { id: String(req.headers['idempotency-key'] ?? randomUUID()), channel: 'C0BENCH', title, effect };
}

/**
 * @param {import('node:http').ServerResponse} res
 * @param {number} status
 * @param {object} body
 */
function respond(res, status, body) {
  res.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

/** @param {string} text */
const plain = (text) => ({ type: 'plain_text', text });
/** @param {Opened} gate */
const heading = (gate) => ({ type: 'section', text: plain(gate.title) });

/** @param {Opened} gate */
function pendingCard(gate) {
  /** @type {(action_id: string, label: string, style: string) => object} */
  const button = (action_id, label, style) => ({
    type: 'button', action_id, style, text: plain(label), value: gate.id,
  });
  const elements = [button('approve', 'Approve', 'primary'), button('reject', 'Reject', 'danger')];
  return { channel: gate.channel, text: gate.title, blocks: [heading(gate), { type: 'actions', elements }] };
}

/** @param {Row} gate */
const summary = (gate) =>
  gate.decision === 'approve' ? `Approved by <@${gate.user}>: ${gate.outcome}` : `Rejected by <@${gate.user}>`;

/** @param {Row} gate */
function closedCard(gate) {
  const footer = { type: 'context', elements: [{ type: 'mrkdwn', text: summary(gate) }] };
  return { channel: gate.channel, ts: gate.ts, text: gate.title, blocks: [heading(gate), footer] };
}

/** @param {Row} gate */
const threadReply = (gate) => ({ channel: gate.channel, thread_ts: gate.ts, text: summary(gate) });

/**
 * Sends the approved request and describes the outcome. The key lets a target drop repeats.
 * @param {{ id: string, effect: { url: string, body?: object } }} gate
 */
async function sendEffect({ id, effect }) {
  try {
    const res = await fetch(effect.url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'idempotency-key': id },
      body: JSON.stringify(effect.body ?? {}),
      redirect: 'manual',
      signal: AbortSignal.timeout(5000),
    });
    await res.arrayBuffer(); // frees the connection for reuse
    return `HTTP ${res.status}`;
  } catch (error) {
    return `failed (${error})`;
  }
}

module.exports = { required, readGate, respond, pendingCard, closedCard, threadReply, sendEffect };
