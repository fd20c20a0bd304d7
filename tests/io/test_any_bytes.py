"""Fuzz tests: any bytes give a Dataset or a DataError, and no other exception."""

import random
from pathlib import Path

import pytest

from dtree_core.errors import DataError
from dtree_core.io.loading import load, read_cases
from dtree_core.io.options import SEPARATORS

FILES = [path.read_bytes()[:6_000] for path in sorted((Path(__file__).parent / "uploads").glob("[!.]*-*"))]
TOKENS = [
    *',,,;;\t|， \n\n\n\n\r""\'\\?.-%$#\0\x1f\x1c\x85\ufeff\u200b\u3000²٣',
    *["a", "A", "yes", "是", "0", "1", "007", "1.5", "1,234", "1e308", "-1e308", "1e-320", "nan", "NA", "total", "---"],
    *["2024-01-31", "1/2/24", "0001-01-01", "9999-12-31 23:59-11", "@relation r\n", "@attribute a real\n", "@data\n"],
    *["7:30", "下午 1:05", "cD#", "i#", "~", "(跳过)", "、", "@attribute b {a,A}\n", "提交答卷时间", "学号", "备注"],
]


def generate_random_bytes(rng):
    return rng.randbytes(rng.randrange(60))


def generate_token_sequence(rng):
    return "".join(rng.choices(TOKENS, k=rng.randrange(40))).encode(rng.choice(["utf-8", "utf-8", "utf-16"]))


def generate_token_table(rng):
    cells, width = ["", *rng.sample(TOKENS, 4)], rng.randint(1, 4)
    separator = rng.choice(SEPARATORS)
    return "\n".join(separator.join(rng.choices(cells, k=width)) for _ in range(rng.randint(1, 8))).encode()


def generate_corrupted_file(rng):
    content = bytearray(rng.choice(FILES))
    for _ in range(rng.randint(1, 4)):
        offset = rng.randrange(len(content) + 1)
        token = rng.choice([rng.randbytes(1), rng.choice(TOKENS).encode()])
        content[offset : offset + rng.choice([0, len(token)])] = token
    return bytes(content)


def generate_options(rng):
    options = {"header": rng.random() < 0.5, "separator": rng.choice(SEPARATORS), "decimal": ",", "missing": ["1"]}
    return {name: value for name, value in options.items() if rng.random() < 0.15}


def is_loaded_or_rejected(content, options):
    try:
        data = load(content, **options)
        cases = read_cases(content, data, **options)
    except DataError as error:
        return bool(str(error))
    assert all(map(str, data.notes))
    return data.matrix.shape[1] == data.outcomes.shape[1] > 0 and data.encode(cases, data.features).ndim == 2


@pytest.mark.parametrize(
    "generate_content", [generate_random_bytes, generate_token_sequence, generate_token_table, generate_corrupted_file]
)
def test_load_returns_dataset_or_raises_data_error(generate_content):
    rng = random.Random(0)
    for _ in range(150):
        content = generate_content(rng)
        assert is_loaded_or_rejected(content, generate_options(rng)), content
