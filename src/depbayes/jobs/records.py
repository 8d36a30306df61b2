"""A temporary file of pickled records, read one at a time so that no job holds them all.

The records are followed by an index of where each starts, and then by where the index starts.
"""

import os
import pickle
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from depbayes.files.atomic import atomic

_OFFSET_BYTES = 8


@contextmanager
def writing_records(path: str) -> Iterator[Callable[[Hashable, Any], None]]:
    """Yields a function that writes a record under a key."""
    with atomic(path) as draft, draft.open("wb") as file:
        starts: dict[Hashable, int] = {}

        def write(key: Hashable, record: Any) -> None:
            starts[key] = file.tell()
            pickle.dump(record, file, protocol=pickle.HIGHEST_PROTOCOL)

        yield write
        file.write(pickle.dumps(starts) + file.tell().to_bytes(_OFFSET_BYTES))


@contextmanager
def reading_records(path: str) -> Iterator[Callable[[Hashable], Any]]:
    """Yields a function that reads the record of a key."""
    with Path(path).open("rb") as file:

        def read_at(start: int) -> Any:
            file.seek(start)
            return pickle.load(file)

        file.seek(-_OFFSET_BYTES, os.SEEK_END)
        starts = read_at(int.from_bytes(file.read()))
        yield lambda key: read_at(starts[key])
