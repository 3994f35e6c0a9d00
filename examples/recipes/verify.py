import os
import sys

from standardwebhooks import Webhook  # pip install standardwebhooks

headers = {"webhook-id": sys.argv[1], "webhook-timestamp": sys.argv[2], "webhook-signature": sys.argv[3]}
notice = Webhook(os.environ["WEBHOOK_SECRET"]).verify(sys.stdin.buffer.read(), headers)  # or it raises
print(notice["gate"])
