import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks"; // npm install standardwebhooks

type Notice = { gate: string; event: string; version: number; at: string };

const [id, timestamp, signature] = process.argv.slice(2);
const headers = { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signature };
const webhook = new Webhook(process.env.WEBHOOK_SECRET ?? "");
const notice = webhook.verify(await text(process.stdin), headers) as Notice; // or it throws
console.log(notice.gate);
