"""Compare graphs drawn in four threads with sequential results. test_drawing.py runs this in a subprocess."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import dtree_core as dt
from dtree_core.render.drawing.graphviz_backend import compute_x_positions
from tests.support.tables import load_sample


def check_concurrent_drawing():
    jobs = [partial(dt.to_svg, dt.grow(load_sample(name), "cart")) for name in ("iris", "loan")]
    jobs += [
        partial(compute_x_positions.__wrapped__, [(i, 80) for i in range(n)], [(i // 2, i + 1) for i in range(n - 1)])
        for n in (15, 63)
    ]
    expected = [job() for job in jobs]
    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda job: job(), jobs * 40)) == expected * 40


if __name__ == "__main__":
    check_concurrent_drawing()
