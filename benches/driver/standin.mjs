// One HTTP server that plays Slack's Web API (/api/*) and the effect's target (/<effect, lookup, confirm or undo>/<gate>).
// A request counts when it arrives: a sender that dies before the answer has still caused it.
import { EventEmitter } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/** @typedef {{ at: number, ts?: string, blocks?: any[], body?: string, ending?: string }} Sighting */
/** @typedef {'cards' | 'effects' | 'lookups' | 'confirms' | 'undos' | 'updates' | 'replies'} Sort */

/** What the outside world has seen of one gate. Emits 'seen' whenever that grows. */
class Gate extends EventEmitter {
  /** @type {Sighting[]} */ cards = [];
  /** @type {Sighting[]} */ effects = [];
  /** @type {Sighting[]} */ lookups = [];
  /** @type {Sighting[]} */ confirms = [];
  /** @type {Sighting[]} */ undos = [];
  /** @type {Sighting[]} */ updates = [];
  /** @type {Sighting[]} */ replies = [];
  // When each stage was reached; NaN until it is.
  openedAt = NaN;
  acceptedAt = NaN;
  clickedAt = NaN;
  ackedAt = NaN;
  /** The server's own id for it. */
  serverId = '';
  /** The copy of its card that was clicked. */
  clickedTs = '';

  /** @param {string} id */
  constructor(id) {
    super();
    this.id = id;
  }

  /**
   * @param {Sort} kind
   * @param {Omit<Sighting, 'at'>} [details]
   */
  saw(kind, details) {
    this[kind].push({ at: performance.now(), ...details });
    this.emit('seen');
  }
}

/**
 * How a card says that its gate ended, in signoff's words or the Bolt bot's. One with buttons does not.
 * @param {unknown} blocks
 */
function ending(blocks) {
  const json = typeof blocks === 'string' ? blocks : JSON.stringify(blocks);
  return json.includes('"actions"') ? undefined : json.match(/Succeeded|Outcome unknown|Not run|Expired|HTTP 200/)?.[0];
}

/**
 * @param {Map<string, Gate>} gates by id
 * @param {number} delayMs answers are held for 0.5 to 1.5 times this
 */
function createStandIn(gates, delayMs) {
  /** @type {Map<string, Gate>} */
  const byTs = new Map();
  /**
   * The ids of what was posted in each thread, by its `ts`, and under '' in the channel itself.
   * @type {Map<string, { ts: string, bot_id: string, metadata: unknown }[]>}
   */
  const history = new Map();
  let messages = 0;

  /**
   * @param {string} url
   * @param {string} body
   * @param {boolean | undefined} isJson
   */
  function answer(url, body, isJson) {
    const [, call, id] = url.match(/^\/(effect|lookup|confirm|undo)\/(.*)/) ?? [];
    if (call) {
      gates.get(id)?.saw(/** @type {Sort} */ (`${call}s`));
      return { ok: call !== 'confirm' || gates.get(id)?.effects.length !== 0 };
    }
    if (url === '/api/auth.test') return { ok: true, team_id: 'T1', user_id: 'UBOT', bot_id: 'B1' };

    if (url === '/api/users.info') return { ok: true, user: { id: 'U0APPROVER', team_id: 'T1', name: 'approver' } };

    const args = isJson ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
    if (url === '/api/chat.update') {
      if (!byTs.has(args.ts)) return { ok: false, error: 'message_not_found' };
      byTs.get(args.ts)?.saw('updates', { ts: args.ts, ending: ending(args.blocks) });
      return { ok: true, channel: args.channel, ts: args.ts };
    }
    if (url === '/api/conversations.history' || url === '/api/conversations.replies') {
      const newestFirst = (history.get(args.ts ?? '') ?? []).toReversed();
      const [from, to] = [Number(args.cursor ?? 0), Number(args.cursor ?? 0) + Number(args.limit)];
      const next_cursor = to < newestFirst.length ? String(to) : '';
      return { ok: true, messages: newestFirst.slice(from, to), response_metadata: { next_cursor } };
    }
    if (url !== '/api/chat.postMessage') return { ok: false, error: 'unknown_method' };

    const ts = `1700000000.${String(++messages).padStart(6, '0')}`;
    const place = history.get(args.thread_ts ?? '') ?? [];
    history.set(args.thread_ts ?? '', place);
    place.push({ ts, bot_id: 'B1', metadata: args.metadata });
    if (args.thread_ts) {
      byTs.get(args.thread_ts)?.saw('replies', { body });
    } else {
      const gate = gates.get(body.match(/bench-\d+/)?.[0] ?? ''); // the id is part of the title
      if (!gate) return { ok: false, error: 'invalid_blocks' };
      byTs.set(ts, gate);
      gate.saw('cards', { ts, blocks: typeof args.blocks === 'string' ? JSON.parse(args.blocks) : args.blocks });
    }
    return { ok: true, channel: args.channel, ts };
  }

  return http.createServer({ keepAliveTimeout: 120_000 }, async (req, res) => {
    const body = await text(req).catch(() => null);
    if (body === null) return; // the sender died in mid-request
    const reply = answer((req.url ?? '').split('?')[0], body, req.headers['content-type']?.includes('json'));
    if (delayMs) await sleep(delayMs * (0.5 + Math.random()));
    res.setHeader('content-type', 'application/json').end(JSON.stringify(reply));
  });
}

export { Gate, createStandIn };
