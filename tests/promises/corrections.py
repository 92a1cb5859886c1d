"""Released answers that were wrong. Putting one right breaks no promise, but each is listed here with its reason."""

from typing import NamedTuple


class Correction(NamedTuple):
    release: str
    question: dict
    reason: str
    fields: dict
    """The fields of the answer's body that change."""


CORRECTIONS = [
    Correction(
        "37cc9c1",
        {
            "method": "POST",
            "path": "/count",
            "body": {
                "model": "house",
                "messages": [
                    {"role": "system", "content": "Be brief."},
                    {"role": "user", "content": "Count the tokens."},
                ],
                "tools": [
                    {
                        "type": "function",
                        "function": {"name": "count", "parameters": {"type": "object", "properties": {}}},
                    }
                ],
                "require_exact": True,
            },
        },
        'vLLM gives a template `"description": null` for a tool that has none, which the count of 100 left out.',
        {
            "count": 112,
            "fits": False,
            "cost": {
                "currency": "USD",
                "input": "0.000224",
                "output": "0",
                "total": "0.000224",
                "prices_from": "tokenyard.toml",
            },
        },
    )
]


def corrected(release, question, answer):
    for correction in CORRECTIONS:
        if (correction.release, correction.question) == (release, question):
            return answer | {"body": answer["body"] | correction.fields}
    return answer
