"""`fusion inspect`."""

from datetime import datetime, timezone

from fusion_core.cli.options import Inputs, Vehicle
from fusion_core.cli.terminal import say, show_table
from fusion_core.clock import SECOND_NS
from fusion_core.recordings.notes import profile_for
from fusion_core.report.sensor_table import HEADINGS, SensorTable


def inspect(inputs: Inputs, vehicle: Vehicle = None) -> None:
    """List a recording's sensors, keys, units, rates and gaps, and what was not decoded."""
    from fusion_core.backends.store_file import is_store_file
    from fusion_core.cli.stored import show_laps
    from fusion_core.inputs.recorded import RecordedInput

    if len(inputs) == 1 and is_store_file(inputs[0]):
        show_laps(inputs[0])
        return
    source = RecordedInput(inputs, profile_for(inputs, vehicle), outputs=True)
    table = SensorTable()
    for arrival_ns, report in source:
        table.add(arrival_ns, report)
    start = datetime.fromtimestamp((table.start_ns or 0) // SECOND_NS, timezone.utc)
    say(
        " ".join([f"{table.duration_s:,.1f} s from {start:%Y-%m-%d %H:%M:%S} UTC.", *source.labels])
    )
    say("")
    show_table(HEADINGS, table.rows())
    findings = source.findings
    for title, counts in (("Damaged or invalid", findings.skipped), ("Not used", findings.unused)):
        if counts:
            say("")
            show_table(
                (title, "Messages"), [(what, f"{n:,}") for what, n in sorted(counts.items())]
            )
    for doubt in findings.doubts:
        say(f"\n{doubt}")
