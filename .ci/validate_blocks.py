"""Has Slack's own SDK validate the blocks-*.json and view-*.json files in a directory."""

import json
import sys
from pathlib import Path
from typing import Any

from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.blocks import Block
from slack_sdk.models.views import View


def fault_in(rendered: Any) -> str | None:
    """What is wrong with a view or a list of blocks, if anything."""
    is_view = isinstance(rendered, dict)
    try:
        for block in rendered["blocks"] if is_view else rendered:
            parsed = Block.parse(block)
            if parsed is None:
                return f"unknown block type {block.get('type')}"
            parsed.to_dict()
        if is_view:
            View(**rendered).to_dict()
    except SlackObjectFormationError as error:
        return str(error)
    return None


def main(directory: Path) -> None:
    if fault_in([{"type": "header", "text": {"type": "plain_text", "text": "x" * 151}}]) is None:
        sys.exit("slack_sdk accepted a header that is too long, so it is validating nothing.")
    rendered = [path.read_text(encoding="utf-8") for path in sorted(directory.glob("*.json"))]
    if not rendered:
        sys.exit(f"The tests rendered nothing into {directory}.")
    faults = [f"{fault}\n{text}" for text in rendered if (fault := fault_in(json.loads(text)))]
    if faults:
        sys.exit("\n\n".join(faults))
    print(f"slack_sdk accepts all {len(rendered)} messages and views.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
