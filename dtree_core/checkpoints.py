"""Checkpoints in long computations, at which the caller's callback can report progress, block or cancel."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[], object] | None] = ContextVar("listener", default=None)


@contextmanager
def at_checkpoints(listener: Callable[[], object]) -> Iterator[None]:
    """Within a `with` block, call a function often during any long work of this thread.

    Parameters
    ----------
    listener : callable
        It takes no argument, and may raise an exception to stop the work.

    Examples
    --------
    >>> calls = []
    >>> with dt.at_checkpoints(lambda: calls.append(1)):
    ...     tree = dt.grow(dt.make_points(), "cart")
    >>> len(calls) > 0
    True
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def run_checkpoint() -> None:
    """Call the listener that `at_checkpoints` registered in this thread, if any. It may raise to cancel the work."""
    if listener := _listener.get():
        listener()
