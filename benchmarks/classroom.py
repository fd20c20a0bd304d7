"""Many simulated clients on one server, over loopback. Every run is bounded in client count and duration."""

import asyncio
import itertools
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from io import BytesIO

import numpy as np
import pandas as pd
import psutil

from .clients import SimulatedClient, connect_clients
from .measurement import Measurement, Settings
from .serving import Server, serve

CLIENT_COUNT, HEAVY_CLIENT_COUNT = 60, 12
DURATION_MINUTES = 5
BUSY_CLIENT_COUNT, LIGHT_CLIENT_COUNT = 30, 5
_MEMORY_LIMIT_MEGABYTES, _MAX_SLOWDOWN = 4096, 2
_MEMORY_SAMPLE_SECONDS, _WARM_UP_SECONDS, _IDLE_SECONDS, _SCENARIO_TIMEOUT_SECONDS = 0.5, 6, 30, 300
_LIGHT_PAGES = ("grow?step=2", "prune?alpha=1", "predict?use=rules", "compare?experiment=drop")
_LIGHT_SAMPLES = ("iris", "penguins", "titanic")
_PAGE_SEQUENCE = (
    *("grow?", "prune?", "predict?use=case", "compare?experiment=id", "predict?use=export", "entropy?topic=joint"),
    *("predict?use=cases", "forest?view=errors", "predict?use=rules", "forest?view=vote", "data?show=table"),
    *("predict?use=scores", "practice?role=teacher", "compare?experiment=rival", "practice?role=student", "start?"),
)
"""Every page, and every view with a download. Consecutive pages differ: a query is read only on a page change."""
_TRIVIAL_PAGE = "import streamlit as st\nst.write('Hello')"
_DISABLE_XSRF_FLAG = "--server.enableXsrfProtection=false"  # The simulated clients have no cookies for uploads.
_ERROR_DETAILS_FLAG = "--client.showErrorDetails=full"


def make_client_csv(client_index: int, rows: int, columns: int = 8) -> bytes:
    """Return a random CSV file whose column names contain `client_index`, to detect leaks between sessions."""
    rng = np.random.default_rng(client_index)
    frame = pd.DataFrame(rng.normal(size=(rows, columns)).round(3)).add_prefix(f"owner{client_index}x")
    label = frame.iloc[:, :3].sum(axis=1) + rng.normal(size=rows) > 0
    return frame.assign(y=np.where(label, "yes", "no")).to_csv(index=False).encode()


def make_heavy_csv(client_index: int) -> tuple[bytes, str]:
    """Return a CSV file with many rows, classes or categories, and the query suffix that selects its features."""
    rng = np.random.default_rng(client_index)
    if client_index % 3 == 0:
        return make_client_csv(client_index, 120_000, 20), ""
    frame = pd.read_csv(
        BytesIO(make_client_csv(client_index, *((50_000, 20) if client_index % 3 == 1 else (20_000, 4))))
    )
    if client_index % 3 == 1:
        frame["y"] = [f"c{n}" for n in rng.integers(100, size=len(frame))]
        return frame.to_csv(index=False).encode(), ""
    town = rng.integers(3_000, size=len(frame))
    frame.insert(0, f"owner{client_index}xtown", pd.Series([f"t{n}" for n in town]).mask(rng.random(len(frame)) < 0.15))
    return frame.to_csv(index=False).encode(), "&features=0_1_2_3_4"


async def measure_simultaneous_load(server: Server, url: str) -> float:
    """Open `url` in all clients at once, and return the 95th percentile of the load times in seconds."""
    async with connect_clients(server, CLIENT_COUNT) as clients:
        seconds = await asyncio.gather(*(client.open(url) for client in clients))
        if any(client.errors for client in clients):
            raise RuntimeError(f"{url} showed an error.")
    return float(np.percentile(seconds, 95))


@asynccontextmanager
async def sample_memory(server: Server) -> AsyncIterator[list[int]]:
    """During the block, append the summed resident memory of the server and its descendants in MB to the list."""
    root, samples = psutil.Process(server.process_id), list[int]()

    async def sample_periodically() -> None:
        while True:
            with suppress(psutil.NoSuchProcess):  # A worker has just exited.
                processes = [root, *root.children(recursive=True)]
                samples.append(sum(process.memory_info().rss for process in processes) >> 20)
            await asyncio.sleep(_MEMORY_SAMPLE_SECONDS)

    task = asyncio.create_task(sample_periodically())
    try:
        yield samples
    finally:
        task.cancel()


async def simulate_lesson(server: Server) -> str:
    """Simulate a class and return a summary. Each client uploads a table, then opens pages and their downloads."""
    files = [make_heavy_csv(client_index) for client_index in range(HEAVY_CLIENT_COUNT)]
    files += [
        (make_client_csv(client_index, 100 + client_index * 997 % 2900), "")
        for client_index in range(HEAVY_CLIENT_COUNT, CLIENT_COUNT)
    ]
    start, counts = time.monotonic(), Counter[str]()
    light_seconds, heavy_seconds = list[float](), list[float]()

    async def run_client(client_index: int, client: SimulatedClient) -> None:
        rng, seconds = (
            np.random.default_rng(client_index),
            heavy_seconds if client_index < HEAVY_CLIENT_COUNT else light_seconds,
        )
        content, query = files[client_index]
        await client.upload(content)
        for page_index in range(client_index, 10_000):
            await asyncio.sleep(rng.uniform(2, 14))
            if time.monotonic() - start >= 60 * DURATION_MINUTES:
                return
            state = f"data=upload&step={rng.integers(9)}&alpha={rng.uniform(0, 6):.2f}{query}"
            url = f"{_PAGE_SEQUENCE[page_index % len(_PAGE_SEQUENCE)]}&{state}"
            seconds.append(await client.open(url))
            counts["leaked_pages"] += bool(
                set(re.findall(rb"owner(\d+)x", bytes(client.received))) - {b"%d" % client_index}
            )
            for kind in ("start", "download"):
                if clicks := client.clicks[kind]:
                    seconds.append(await client.open(url, clicks[rng.integers(len(clicks))]))
                    counts["downloads"] += client.has_download

    async with connect_clients(server, CLIENT_COUNT) as clients, sample_memory(server) as megabytes:
        await asyncio.gather(*map(run_client, range(CLIENT_COUNT), clients, strict=True))
    errors = Counter(fault[:120] for client in clients for fault in client.errors)
    rejection_counts = [
        sum(len(client.memory_rejections) for client in group)
        for group in (clients[:HEAVY_CLIENT_COUNT], clients[HEAVY_CLIENT_COUNT:])
    ]
    times = [
        f"{len(load_times)} pages, median {np.median(load_times):.2f} s, p95 {np.percentile(load_times, 95):.2f} s"
        for load_times in (light_seconds, heavy_seconds)
    ]
    return (
        f"light: {times[0]}, {rejection_counts[1]} refused; "
        f"heavy: {times[1]}, {rejection_counts[0]} refused; "
        f"{counts['downloads']} downloads; errors: {dict(errors) or 0}; "
        f"{counts['leaked_pages']} pages with another's data; "
        f"all processes peak at {max(megabytes)} MB"
    )


async def measure_during_large_job(server: Server) -> str:
    """Summarise one client's page load times while another client grows a large tree."""
    async with connect_clients(server, 2) as (heavy, light), sample_memory(server) as megabytes:
        await heavy.upload(make_client_csv(0, 300_000, 20))
        large_job, seconds = asyncio.create_task(heavy.open("prune?data=upload")), list[float]()
        while not large_job.done():
            seconds.append(await light.open(f"{('grow', 'prune')[len(seconds) % 2]}?data=iris&seed={len(seconds)}"))
            await asyncio.sleep(0.1)
    median, maximum = np.median(seconds), max(seconds)
    return (
        f"that visitor waits {large_job.result():.1f} s; the other {median:.2f} s, and at most {maximum:.2f} s; "
        f"all processes peak at {max(megabytes)} MB"
    )


async def download_saved_page(client: SimulatedClient, url: str) -> bool:
    await client.open(url, popover := client.actions["More"])
    await client.open(url, [*popover, *client.actions["pruning.html"]])
    return client.has_download


async def download_report(client: SimulatedClient, _: str) -> bool:
    await client.open(url := "predict?data=upload&use=report")
    await client.open(url, client.actions["report.html"])
    return client.has_download


async def open_algorithm_table(client: SimulatedClient, url: str) -> bool:
    await client.open(url, next(states for label, states in client.actions.items() if label.startswith("All ")))
    return b"Cross-validated error" in client.received


async def find_good_tree(client: SimulatedClient, url: str) -> bool:
    await client.open(url, client.actions["Find a good tree"])
    return "Close" in client.actions


async def download_homework(client: SimulatedClient, url: str) -> bool:
    await client.open(url, client.actions["solutions.html"])
    return client.has_download


@dataclass(frozen=True)
class Scenario:
    """Each heavy client uploads a table and opens `url`. Then all call `act` at once, which returns its success."""

    label: str
    url: str
    act: Callable[[SimulatedClient, str], Awaitable[bool]]
    client_count: int = BUSY_CLIENT_COUNT


_HOMEWORK_URL = "practice?role=teacher&level=3&variants=60&homework_seed=123456789"
SCENARIOS = (
    Scenario(f"{BUSY_CLIENT_COUNT} download interactive HTML", "prune?data=upload", download_saved_page),
    Scenario(f"{BUSY_CLIENT_COUNT} download reports", "grow?data=upload", download_report),
    Scenario(f"{BUSY_CLIENT_COUNT} open the table of all algorithms", "compare?data=upload", open_algorithm_table),
    Scenario(f"{BUSY_CLIENT_COUNT} find a good tree", "prune?data=upload", find_good_tree),
    Scenario("a teacher makes 60 hard variants", _HOMEWORK_URL, download_homework, 1),
)


async def measure_light_pages(
    clients: Sequence[SimulatedClient], seeds: Iterator[int], until: Awaitable[object]
) -> list[float]:
    """Return the seconds of each page that `clients` open until `until` completes.

    Each client pauses for 1 to 3 s between pages. Each page has a new seed, so its trees are not cached.
    """
    phase, seconds = asyncio.ensure_future(until), list[float]()

    async def open_pages(client_index: int, client: SimulatedClient) -> None:
        rng = np.random.default_rng(client_index)
        while not phase.done():
            page = _LIGHT_PAGES[(client.page_count + client_index) % len(_LIGHT_PAGES)]
            sample = _LIGHT_SAMPLES[client.page_count % len(_LIGHT_SAMPLES)]
            await asyncio.sleep(rng.uniform(1, 3))
            seconds.append(await client.open(f"{page}&data={sample}&seed={next(seeds)}"))

    await asyncio.gather(*itertools.starmap(open_pages, enumerate(clients)))
    return seconds


async def measure_scenario(server: Server, scenario: Scenario, label: str) -> Measurement:
    """Compare the light clients' p95 during `scenario` with their p95 just before it, on the same server."""
    async with (
        connect_clients(server, LIGHT_CLIENT_COUNT) as light_clients,
        connect_clients(server, scenario.client_count) as heavy_clients,
        sample_memory(server) as megabytes,
    ):
        await asyncio.gather(*(client.upload(make_client_csv(i, 5_000)) for i, client in enumerate(heavy_clients)))
        await asyncio.gather(*(client.open(scenario.url) for client in heavy_clients))
        seeds = itertools.count(1)
        await measure_light_pages(light_clients, seeds, asyncio.sleep(_WARM_UP_SECONDS))
        idle_seconds = await measure_light_pages(light_clients, seeds, asyncio.sleep(_IDLE_SECONDS))
        start = time.monotonic()
        jobs = [asyncio.ensure_future(scenario.act(client, scenario.url)) for client in heavy_clients]
        all_done = asyncio.wait(jobs, timeout=_SCENARIO_TIMEOUT_SECONDS)
        busy_seconds = await measure_light_pages(light_clients, seeds, all_done)
        duration, finished_count = time.monotonic() - start, sum(job.done() and job.result() for job in jobs)
        for job in jobs:
            job.cancel()
    errors = [
        error for client in (*light_clients, *heavy_clients) for error in client.errors + client.memory_rejections
    ]
    idle_p95, busy_p95 = (float(np.percentile(seconds, 95)) for seconds in (idle_seconds, busy_seconds))
    result = (
        f"p95 {busy_p95:.2f} s of {len(busy_seconds)} pages, at most {max(busy_seconds):.2f} s; idle {idle_p95:.2f} s, "
        f"{busy_p95 / idle_p95:.1f}x; {finished_count} of {len(jobs)} finished in {duration:.0f} s; "
        f"errors: {dict(Counter(errors)) or 0}; all processes peak at {max(megabytes)} MB"
    )
    is_complete = finished_count == len(jobs) and not errors and max(megabytes) < _MEMORY_LIMIT_MEGABYTES
    target = f"at most {_MAX_SLOWDOWN}x, all finish, under {_MEMORY_LIMIT_MEGABYTES // 1024} GB"
    return Measurement(label, result, target, is_complete and busy_p95 <= _MAX_SLOWDOWN * idle_p95)


def run(settings: Settings) -> Iterator[Measurement]:
    if settings.is_selected(label := f"{CLIENT_COUNT} visitors open Prune on Titanic at one instant, p95"):
        with serve(_TRIVIAL_PAGE) as server:
            trivial_seconds = asyncio.run(measure_simultaneous_load(server, ""))
        with serve() as server:
            for phase in ("the server's first visits", "later ones"):
                app_seconds = asyncio.run(measure_simultaneous_load(server, "prune?data=titanic&algorithm=id3"))
                speedup = trivial_seconds / app_seconds
                result = f"{app_seconds:.2f} s; a trivial page at the defaults {trivial_seconds:.2f} s, {speedup:.1f}x"
                yield Measurement(f"{label}: {phase}", result, "5x", trivial_seconds >= 5 * app_seconds)
    for label, measure in (
        ("one visitor grows 300,000 x 20", measure_during_large_job),
        (
            f"{CLIENT_COUNT} uploads, {HEAVY_CLIENT_COUNT} of them heavy, for {DURATION_MINUTES} minutes",
            simulate_lesson,
        ),
    ):
        if settings.is_selected(label):
            with serve(None, _DISABLE_XSRF_FLAG, _ERROR_DETAILS_FLAG) as server:
                yield Measurement(label, asyncio.run(measure(server)))
    for scenario in SCENARIOS:
        if settings.is_selected(label := f"{LIGHT_CLIENT_COUNT} light visitors while {scenario.label}"):
            with serve(None, _DISABLE_XSRF_FLAG, _ERROR_DETAILS_FLAG) as server:
                yield asyncio.run(measure_scenario(server, scenario, label))
