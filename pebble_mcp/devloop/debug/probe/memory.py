"""Reading the watch's memory, live or from a copy."""

from collections.abc import Callable, Iterable

PAGE = 512

Fetch = Callable[[list[int]], list[bytes | None]]
"""The pages that start at these addresses; None for one that cannot be read."""


class Unreadable(Exception):
    def __init__(self, address: int) -> None:
        super().__init__(f"no memory at {address:#x}")


class Memory:
    """Memory as it was during one halt. Pages are fetched when first read, and kept, so what was
    read or prefetched can still be read after the watch has resumed."""

    def __init__(self, fetch: Fetch) -> None:
        self._fetch: Fetch | None = fetch
        self._pages: dict[int, bytes | None] = {}

    def freeze(self) -> None:
        self._fetch = None

    def prefetch(self, *ranges: tuple[int, int]) -> None:
        """Each range is a start and an end. All of them cost one round trip."""
        wanted = {page for start, end in ranges for page in _pages(start, end)}
        missing = sorted(wanted - self._pages.keys())
        if missing and self._fetch:
            self._pages.update(zip(missing, self._fetch(missing), strict=True))

    def read(self, address: int, size: int) -> bytes:
        if not 0 <= address <= address + size <= 1 << 32:
            raise Unreadable(address)
        self.prefetch((address, address + size))
        pages = [self._pages.get(page) for page in _pages(address, address + size)]
        if None in pages:
            raise Unreadable(address)
        return b"".join(filter(None, pages))[address % PAGE :][:size]

    def word(self, address: int) -> int:
        return int.from_bytes(self.read(address, 4), "little")

    def words(self, start: int, end: int) -> list[int]:
        return memoryview(self.read(start, max(end - start, 0) & ~3)).cast("I").tolist()

    def string(self, address: int, limit: int) -> bytes:
        """Up to the first NUL, or `limit` bytes."""
        text = b""
        while len(text) < limit and b"\0" not in text:
            text += self.read(address + len(text), PAGE - (address + len(text)) % PAGE)
        return text.partition(b"\0")[0][:limit]


def _pages(start: int, end: int) -> Iterable[int]:
    return range(start - start % PAGE, end, PAGE)
