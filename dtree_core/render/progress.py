"""Progress reports for documents that have many parts."""

from collections.abc import Callable, Iterator, Sequence

from dtree_core.checkpoints import run_checkpoint

type Progress = Callable[[float], object] | None


def iterate_with_progress[Item](items: Sequence[Item], progress: Progress) -> Iterator[Item]:
    """Yield `items`. Run a checkpoint before each, and pass the finished fraction to `progress` after each."""
    for count, item in enumerate(items, 1):
        run_checkpoint()
        yield item
        if progress:
            progress(count / len(items))
