from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from genai_prices.types import StartDateConstraint

from tests.support.server import run_cli
from tests.support.stores import copy_tokenizers
from tokenyard.pricing import known, prices, resolved


def test_a_usual_name_gives_the_model_that_the_lists_give():
    names = resolved.usual_models()
    assert {"gpt-4o", "gpt-4o-2024-08-06", "claude-sonnet-4-5", "claude-sonnet-4-5-20250929"} <= names.keys()
    for name in [*names, "GPT-4o", "azure/gpt-4o", "no-such-model"]:
        assert repr(resolved.find(name)) == repr(known.find(name))


@pytest.mark.parametrize("zone", [None, UTC, timezone(timedelta(hours=9)), timezone(timedelta(hours=-8))])
def test_a_price_starts_when_it_does_in_genai_prices(zone):
    day = date(2025, 6, 10)
    moments = [datetime(2025, 6, 9, tzinfo=zone) + timedelta(hours=hours) for hours in range(48)]
    assert list(map(prices.From(day), moments)) == list(map(StartDateConstraint(day).active, moments))


def test_a_second_count_does_not_import_the_price_list(full_store, tmp_path):
    store = copy_tokenizers(full_store, tmp_path / "store", "o200k_base")
    env = {"TOKENYARD_TABLE_CACHE": tmp_path / "cache", "PYTHONPROFILEIMPORTTIME": 1}
    first, second = (run_cli("count", "--store", store, "--model", "gpt-4o", stdin="Hi", env=env) for _ in range(2))
    assert "0.0000025" in first.stdout
    assert first.stdout == second.stdout
    assert "genai_prices" in first.stderr
    assert "genai_prices" not in second.stderr
