import json
import os
from urllib.request import Request, urlopen

gate = {
    "kind": "refund",
    "title": "Refund ord_42",
    "context": "Charged twice",
    "input": {"order": "ord_42", "amount": 120},
}
headers = {
    "Authorization": f"Bearer {os.environ['SIGNOFF_TOKEN']}",
    "Idempotency-Key": "refund-ord_42",
    "Content-Type": "application/json",
}
request = Request(f"{os.environ['SIGNOFF_URL']}/v1/gates", json.dumps(gate).encode(), headers)
with urlopen(request, timeout=30) as reply:
    print(json.load(reply)["id"])
