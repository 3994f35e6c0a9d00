// What passing a call through signoff adds to calling an MCP server directly.
import fs from 'node:fs';
import path from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { percentile } from './figures.mjs';
import { HOST } from './peer.mjs';
import { Rig } from './rig.mjs';

const WARM_UP = 500;
const CALLS = 2000;
const SERVER = path.join(import.meta.dirname, '../node_modules/.bin/mcp-server-filesystem');

/** The same file is read by each way in turn, one call at a time. */
async function passedCalls() {
  const rig = await Rig.start('signoff');
  const file = path.join(rig.dataDir, 'note.txt');
  const content = 'A line of a note.\n'.repeat(50);
  fs.writeFileSync(file, content);
  await rig.peer.kill();
  const argv = [process.execPath, SERVER, rig.dataDir];
  const config = path.join(rig.dataDir, 'signoff.toml');
  const effect = `{ type = "mcp", argv = ${JSON.stringify(argv)}, pass = ["read_*"] }`;
  const kind = `\n[kinds.files]\napprovers = ["U0APPROVER"]\neffect = ${effect}\n`;
  fs.writeFileSync(config, fs.readFileSync(config, 'utf8').replace('kinds = [', 'kinds = ["files", ') + kind);
  await rig.peer.start();

  const url = `http://${HOST}:${rig.port}`;
  const env = { SIGNOFF_URL: url, SIGNOFF_TOKEN: rig.token };
  const requestInit = { headers: { authorization: `Bearer ${rig.token}` } };
  const transports = {
    direct: new StdioClientTransport({ command: argv[0], args: argv.slice(1), stderr: 'ignore' }),
    stdio: new StdioClientTransport({ command: String(process.env.SIGNOFF_BIN), args: ['mcp', '--kind', 'files'], env }),
    http: new StreamableHTTPClientTransport(new URL(`${url}/mcp/files`), { requestInit }),
  };
  const ways = [];
  for (const [name, transport] of Object.entries(transports)) {
    const client = new Client({ name: 'benchmark', version: '1' });
    await client.connect(transport);
    ways.push({ name, client, times: /** @type {number[]} */ ([]) });
  }
  for (let call = 0; call < WARM_UP + CALLS; call += 1) {
    for (const { name, client, times } of ways) {
      const began = performance.now();
      const result = await client.callTool({ name: 'read_text_file', arguments: { path: file } });
      if (call >= WARM_UP) times.push(performance.now() - began);
      const [{ text }] = /** @type {{ text: string }[]} */ (result.content);
      if (text !== content) throw new Error(`${name} gave ${JSON.stringify(result)}`);
    }
  }
  for (const { client } of ways) await client.close();
  await rig.stop();
  return Object.fromEntries(ways.map(({ name, times }) => [name, { medianMs: percentile(times, 0.5), p99Ms: percentile(times, 0.99) }]));
}

export { passedCalls };
