"""The notes of the steps on their way out of a process."""

import threading

import pytest

from fusion_core import DataContainer
from fusion_core.data.container import with_origin
from fusion_core.data.origin import Origin
from fusion_core.engine.steps import log as log_module
from fusion_core.engine.steps.format import Batch, Entry, entries_in, unpacker
from fusion_core.engine.steps.log import LogSetup, StepLog
from fusion_core.observers import Observers
from fusion_core.profile.profile import Profile


@pytest.fixture
def open_log(tmp_path, monkeypatch):
    monkeypatch.setattr(log_module, "SEND_EVERY_S", 1e6)
    monkeypatch.setattr(log_module, "_PAGE_BYTES", 4096)
    opened = []

    def open_log(sent, is_recorded=lambda report: True):
        send = lambda report: sent.append(Batch.of(report))  # noqa: E731
        setup = LogSetup("node", Profile(), send, is_recorded, Observers(), tmp_path)
        opened.append(StepLog(setup, "gate", threading.Lock()))
        return opened[-1]

    yield open_log
    for each in opened:
        each.close()


def entries(batches):
    return entries_in(unpacker()(b"".join(each.packed for each in batches)))[1:]


def test_successor_sends_what_a_killed_process_had_noted(open_log):
    killed, successor = [], []
    log = open_log(killed)
    for number in range(1000):
        log.note(Entry.END, number)
    open_log(successor)
    assert [each.number for each in killed + successor] == list(range(len(killed) + 1))
    assert (successor[0].log, successor[0].is_last) == (killed[0].log, True)
    assert entries(killed + successor) == [[Entry.END, number] for number in range(1000)]


def test_log_that_was_closed_leaves_nothing_and_takes_no_more(open_log):
    sent, successor = [], []
    log = open_log(sent)
    log.close()
    log.note(Entry.LAP)
    open_log(successor)
    assert ([each.is_last for each in sent], entries(sent), successor) == ([True], [], [])


def test_report_that_no_recorder_hears_is_written_out_however_large(open_log):
    sent, large = [], DataContainer("laser", 1, {"ranges": list(range(5000))})
    log = open_log(sent, lambda report: report.origin.sequence > 0)
    numbered = [with_origin(large, Origin("bridge", 7, number)) for number in (5, 6)]
    assert list(map(log.reference, [*numbered, large])) == [(0, 5, 0), (0, 1, 0), (-1, 0, 0)]
    log.close()
    assert [each[0] for each in entries(sent)] == [Entry.SENDER, Entry.REPORT]
