const reply = await fetch(`${process.env.SIGNOFF_URL}/v1/gates`, {
  method: "POST",
  headers: {
    Authorization: `Bearer ${process.env.SIGNOFF_TOKEN}`,
    "Idempotency-Key": "refund-ord_42",
    "Content-Type": "application/json",
  },
  body: JSON.stringify({
    kind: "refund",
    title: "Refund ord_42",
    context: "Charged twice",
    input: { order: "ord_42", amount: 120 },
  }),
  signal: AbortSignal.timeout(30_000),
});
if (!reply.ok) throw new Error(await reply.text());
const gate = (await reply.json()) as { id: string };
console.log(gate.id);
