"""What both agents share: a claim's documents, the arguments of their tools, and the lines of their scripted models."""

import json
import re
from pathlib import Path
from typing import Any

DOCUMENTS = {
    "report.txt": "The storm of 3 March took the roof off 14 Mill Lane. Policy 88-1207.",
    "quote.txt": "Quote for a new roof at 14 Mill Lane: 52,000 in all.",
}
PROMPT = "\n".join(
    ["Record what each document says. Then read the case, and settle the claim. The documents are:"]
    + [f"{name}: {text}" for name, text in DOCUMENTS.items()]
)
# The arguments of the tool `record`. The document names the step, so the model cannot record one twice.
RECORD = {
    "type": "object",
    "properties": {
        "document": {"type": "string", "enum": list(DOCUMENTS)},
        "changes": json.loads((Path(__file__).parents[2] / "schemas/changes.strict.schema.json").read_text()),
    },
    "required": ["document", "changes"],
    "additionalProperties": False,
}


def next_move(results: list[str], take: int) -> tuple[str, dict[str, Any]] | str:
    """The script's next tool call, or its last word. As with a real model, each take has other answers."""
    amount = 51_000 + 1000 * take
    facts = {"report.txt": ("cause", "storm" if take == 1 else "wind"), "quote.txt": ("cost", amount)}
    if len(results) < len(facts):
        document, (key, value) = list(facts.items())[len(results)]
        source = {"kind": "document", "uri": f"s3://claims/7/{document}"}
        claim = {"subject": "damage", "key": key, "value": value, "sources": [source]}
        return "record", {"document": document, "changes": {"open": {"title": "Storm damage"}, "claims": [claim]}}
    if read := re.search(r"^read: (\w+)$", results[-1], re.M):
        return "settle", {"outcome": "pay" if take < 3 else "decline", "amount": amount, "read": read[1]}
    if len(results) == len(facts) or "read the case again" in results[-1].lower():
        return "read_case", {}
    return results[-1]
