"""Cuts long answers into pages, so that no query holds up the intake."""

from collections import OrderedDict
from typing import NamedTuple

from fusion_core.data.container import DataContainer
from fusion_core.store.answer import Answer, Status

# By `nbytes`: some forty reports of eight keys, which rclpy turns into messages in a few ms.
PAGE_BYTES = 32 * 2**10
# An open answer keeps its reports alive, so only this many stay; the one idle longest goes.
MAX_OPEN = 16

_OFFSET_BITS = 32


class Page(NamedTuple):
    """One part of an answer, with the token for the next; 0 after the last."""

    status: Status
    reports: list[DataContainer]
    total: int
    next_page: int


class Pages:
    """All pages of an answer come from the moment of the query, whatever arrives later."""

    def __init__(self, page_bytes: int = PAGE_BYTES, *, keeps_finished: bool = True) -> None:
        self._page_bytes = page_bytes
        self._keeps_finished = keeps_finished
        self._open: OrderedDict[int, Answer] = OrderedDict()
        self._last_number = 0

    def first(self, answer: Answer) -> Page:
        page = _page(answer, self._last_number + 1, 0, self._page_bytes)
        if page.next_page:
            self._last_number += 1
            self._open[self._last_number] = answer
            if len(self._open) > MAX_OPEN:
                self._open.popitem(last=False)
        return page

    def following(self, token: int) -> Page:
        """The page for a token. Raises ValueError if its answer is gone."""
        number, offset = divmod(token, 2**_OFFSET_BITS)
        if number not in self._open or offset >= len(self._open[number]):
            raise ValueError(f"page {token} is not open any more; ask again with page 0")
        page = _page(self._open[number], number, offset, self._page_bytes)
        # An answer that has been read to its end is the first to go.
        self._open.move_to_end(number, last=bool(page.next_page))
        if not page.next_page and not self._keeps_finished:
            del self._open[number]
        return page


def _page(answer: Answer, number: int, offset: int, page_bytes: int) -> Page:
    end, nbytes = offset, 0
    while end < len(answer) and nbytes < page_bytes:
        nbytes += answer[end].nbytes
        end += 1
    next_page = (number << _OFFSET_BITS | end) if end < len(answer) else 0
    return Page(answer.status, answer[offset:end], len(answer), next_page)
