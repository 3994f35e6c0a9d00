import { setTimeout as sleep } from "node:timers/promises";

type Gate = { state: string; settled: boolean; input: Record<string, unknown> };

async function wait(id: string): Promise<Gate> {
  for (;;) {
    const reply = await fetch(`${process.env.SIGNOFF_URL}/v1/gates/${id}/wait?timeout=25s`, {
      headers: { Authorization: `Bearer ${process.env.SIGNOFF_TOKEN}` },
      signal: AbortSignal.timeout(60_000),
    }).catch(() => undefined);
    if (reply?.ok) {
      const gate = (await reply.json()) as Gate;
      if (gate.settled) return gate;
    } else if (reply && reply.status < 500) {
      throw new Error(await reply.text());
    }
    await sleep(1000); // still open, or the server is restarting
  }
}

console.log((await wait(process.argv[2])).state);
