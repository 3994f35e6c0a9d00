import json
import os
import sys
import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen


def wait(gate_id: str) -> dict[str, Any]:
    url = f"{os.environ['SIGNOFF_URL']}/v1/gates/{gate_id}/wait?timeout=25s"
    request = Request(url, headers={"Authorization": f"Bearer {os.environ['SIGNOFF_TOKEN']}"})
    while True:
        try:
            with urlopen(request, timeout=60) as reply:
                gate: dict[str, Any] = json.load(reply)
            if gate["settled"]:
                return gate
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code < 500:
                raise
        time.sleep(1)  # still open, or the server is restarting


print(wait(sys.argv[1])["state"])
