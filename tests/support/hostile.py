"""A tokenizer whose chat template does as much harm as a message asks for."""

import json

from tests.support.stores import words_json
from tokenyard import Store
from tokenyard.formats import Source

_TEMPLATE = """\
{%- set order, amount = messages[0].content.split() %}
{%- if order == "allocate" %}{{ "a" if "a".ljust(amount | int) }}
{%- elif order == "indent" %}{{ tools | tojson(indent=amount | int) }}
{%- else %}{% set text = "b" * 100000 %}
{%- for _ in range(amount | int) %}{% for _ in range(10) %}{{ text.title()[:0] }}{% endfor %}{% endfor %}a
{%- endif %}"""


def add_hostile(store_path):
    files = {"tokenizer.json": words_json("a"), "chat_template.jinja": _TEMPLATE.encode()}
    Store(store_path).add("hostile", Source(files), origin="a test")


def hostile_chat(order, amount):
    """The body of a /count that is to `allocate` so many bytes, `indent` its tools, or `spin` for a while."""
    return json.dumps({"tokenizer": "hostile", "messages": [{"role": "user", "content": f"{order} {amount}"}]}).encode()
