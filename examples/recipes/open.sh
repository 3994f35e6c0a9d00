#!/usr/bin/env bash
set -euo pipefail

curl -sS --fail-with-body --max-time 30 --retry 3 --retry-connrefused "$SIGNOFF_URL/v1/gates" \
    -H "Authorization: Bearer $SIGNOFF_TOKEN" \
    -H "Idempotency-Key: refund-ord_42" \
    -H "Content-Type: application/json" \
    -d '{"kind": "refund", "title": "Refund ord_42", "context": "Charged twice",
         "input": {"order": "ord_42", "amount": 120}}' | jq -r '.id // .detail'
