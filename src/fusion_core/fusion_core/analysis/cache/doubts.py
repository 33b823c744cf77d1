"""Finds the plugins whose results may rest on more than the cache can know. They always run."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from fusion_core.analysis.cache.code import Code
from fusion_core.analysis.cache.traces import Trace
from fusion_core.analysis.cache.witness import INPUT, Witness
from fusion_core.analysis.streams import Stream
from fusion_core.data import topics
from fusion_core.data.limits import MAX_SENSORS

# At its limit the store cuts one history for another's sake. Its size is only sampled.
_MAX_FULLNESS = 0.5


def doubts_in_code(codes: Mapping[str, Code]) -> dict[str, str]:
    """The reason for each plugin, as the end of a sentence."""
    if meddler := next((name for name, code in codes.items() if code.changes_imports), None):
        return dict.fromkeys(codes, f"{meddler} changes something that it imports")
    return {
        name: f"its code uses {', '.join(code.open_ended)}"
        for name, code in codes.items()
        if code.open_ended
    }


def doubts_in_run(
    plugins: Mapping[str, Trace],
    codes: Mapping[str, Code],
    witness: Witness,
    storing_at_close: Collection[str],
) -> dict[str, str]:
    """As `doubts_in_code`, from what single plugins have done."""
    doubts = dict.fromkeys(storing_at_close, "it stores a result as it ends")
    for name, trace in plugins.items():
        if name in witness.reaches_out:
            doubts[name] = f"it has used {witness.reaches_out[name]}"
        elif len(trace.asked) >= MAX_SENSORS:
            doubts[name] = "it asks for ever new names"
        elif both := sorted(trace.files.keys() & set(trace.written)):
            doubts[name] = f"it writes and reads {Path(both[0]).name}"
        elif module := codes[name].unknown_import(witness.installed):
            doubts[name] = f"it imports {module} from elsewhere than its folder or Python's path"
    return doubts


def doubt_of_all(
    plugins: Mapping[str, Trace], streams: Sequence[Stream], witness: Witness, fullness: float
) -> str:
    """Why any plugin of this run may depend on any other; or nothing."""
    senders = Counter(each.sensor for each in streams if each.topic != topics.REQUESTS)
    read = {name: each.files for name, each in plugins.items()} | {INPUT: witness.read[INPUT]}
    both = [
        file
        for name, each in plugins.items()
        for file in each.written
        if any(file in files for other, files in read.items() if other != name)
    ]
    if shared := next((sensor for sensor, count in senders.items() if count > 1), None):
        return f"'{shared}' has several senders"
    if both:
        return f"{Path(both[0]).name} is both written and read"
    if strays := witness.stray_modules():
        return f"{Path(strays[0]).name} is imported in a way that cannot be followed"
    if fullness > _MAX_FULLNESS or len(senders) >= MAX_SENSORS:
        return "the store is near its limits"
    return ""
