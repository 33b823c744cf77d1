"""Our writer, read by the mcap package."""

from io import BytesIO

import pytest
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.records import ChunkIndex, Message
from mcap.writer import Writer

from fusion_core.bags.mcap_file import McapFile
from fusion_core.bags.mcap_records import whole_records

MESSAGES = [(number % 2 + 1, 1000 + number, bytes([number]) * number) for number in range(100)]


@pytest.fixture
def file(tmp_path):
    with (tmp_path / "a.mcap").open("wb") as stream:
        writer = McapFile(stream, "ros2", "test")
        writer.add_metadata("notes", {"a": "b"})
        schema = writer.add_schema("pkg/msg/A", "ros2msg", b"uint8 a")
        assert [writer.add_channel(topic, "cdr", schema, {}) for topic in ("/a", "/b")] == [1, 2]
        for number, message in enumerate(MESSAGES, 1):
            writer.add_message(*message)
            if number % 30 == 0:
                writer.flush()
        writer.finish()
    return tmp_path / "a.mcap"


@pytest.mark.parametrize("reader_type", [SeekingReader, NonSeekingReader])
def test_all_is_read_back_with_and_without_the_index(file, reader_type):
    with file.open("rb") as stream:
        found = reader_type(stream, validate_crcs=True).iter_messages(starting_at=1040)
        assert [(m.channel_id, m.log_time, m.data) for _, _, m in found] == MESSAGES[40:]


def test_all_before_the_summary_is_what_the_package_would_write(file):
    theirs = BytesIO()
    writer = Writer(theirs)
    writer.start("ros2", "test")
    writer.add_metadata("notes", {"a": "b"})
    schema = writer.register_schema("pkg/msg/A", "ros2msg", b"uint8 a")
    for topic in ("/a", "/b"):
        writer.register_channel(topic, "cdr", schema)
    for number, (channel, time_ns, data) in enumerate(MESSAGES, 1):
        writer.add_message(channel, time_ns, data, publish_time=time_ns)
        if number % 30 == 0:
            writer.flush()
    writer.flush()
    assert file.read_bytes().startswith(theirs.getvalue())


def test_summary_counts_and_finds_everything(file):
    with file.open("rb") as stream:
        reader = SeekingReader(stream)
        counts = reader.get_summary().statistics
        assert [each.metadata for each in reader.iter_metadata()] == [{"a": "b"}]
    assert (counts.channel_message_counts, counts.chunk_count) == ({1: 50, 2: 50}, 4)
    assert (counts.message_start_time, counts.message_end_time) == (1000, 1099)


@pytest.mark.parametrize(("short_by", "count"), [(0, 60), (1, 30)])
def test_file_that_is_cut_gives_every_whole_chunk(file, short_by, count):
    second = [each for each in whole_records(file) if isinstance(each, ChunkIndex)][1]
    file.write_bytes(
        file.read_bytes()[: second.chunk_start_offset + second.chunk_length - short_by]
    )
    assert sum(isinstance(each, Message) for each in whole_records(file)) == count
