"""`fusion replay --exact`."""

import faulthandler
import sys
from bdb import BdbQuit
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import typer

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.analysis.out_folder import REPORT_NAME, check_out_folder
from fusion_core.analysis.result import result
from fusion_core.bags.notes import profile_for
from fusion_core.cli.progress import progress
from fusion_core.cli.terminal import say, tell
from fusion_core.engine.exact.code import RecordedCode
from fusion_core.engine.exact.recorded_run import RecordedRun
from fusion_core.engine.exact.replay import ExactReplay
from fusion_core.engine.loading.choice import parse_setting
from fusion_core.engine.loading.folder import Folder
from fusion_core.engine.process.collector import calm_collector
from fusion_core.engine.process.exit_guard import exit_guard
from fusion_core.engine.replay import Options
from fusion_core.errors import UserError
from fusion_core.profile.carried import is_secret
from fusion_core.profile.plugin_entries import entry_for
from fusion_core.profile.profile import Profile


class GivenCode(NamedTuple):
    """The options that say where the plugins' code is, and which of it is to run."""

    vehicle: str | None
    files: Sequence[str]
    folder: Path | None
    only: Sequence[str]
    other_code: Sequence[str]
    settings: Sequence[str]


def replay_exactly(
    path: Path, given: GivenCode, out: Path | None, options: Options, *, unfinished: bool
) -> None:
    """Runs on the main thread and with no time limit, so that any debugger can stop in a plugin."""
    code, path = _code(given), path.absolute()
    if out:
        check_out_folder(out, [path], options.overwrite)
    recorded = RecordedRun(path)
    replay = ExactReplay(recorded, code)
    calm_collector()
    try:
        with exit_guard():
            with progress("Replaying") as on_progress:
                replay.play(on_progress)
            errors = _tell_verdict(replay, recorded, code)
            for part, report in enumerate(_write(recorded, out, options) if out else ()):
                say(f"Report{' of the next part' if part else ''}: {report}")
            sys.stdout.flush()
            for instance in replay.unfinished if unfinished else ():
                tell(f"{instance.spec.name} goes on in {instance.step_name}.")
                faulthandler.enable()
                replay.finish_step(instance)
    except BdbQuit:
        raise typer.Exit(1) from None
    for error in errors:
        tell(f"error: {error}")
    if errors:
        raise typer.Exit(1)


def _code(given: GivenCode) -> RecordedCode:
    entries = dict(Profile(given.vehicle).plugins) if given.vehicle else {}
    named = [*(entry_for(each)[1] for each in (*given.files, *given.only)), *entries.values()]
    files = [each.file for each in named if each.file]
    for file in [each for each in files if not each.is_file()]:
        raise UserError(f"There is no plugin file {file}.")
    if given.folder:
        # Earlier versions may lie in folders within it.
        found = Folder(given.folder).path.rglob("*.py")
        files += sorted(found, key=lambda file: (len(file.parts), file))
    secrets: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for name, entry in entries.items():
        secrets[name] |= entry.parameters
    for setting in given.settings:
        name, values = parse_setting(setting)
        if not all(is_secret(*each) for each in values.items()):
            raise UserError(
                f"--set {setting}: an exact replay has the recorded parameters, and --set gives "
                "only secret ones. To try another value, replay without --exact."
            )
        secrets[name] |= values
    return RecordedCode(files, given.only, given.other_code, secrets)


def _tell_verdict(replay: ExactReplay, recorded: RecordedRun, code: RecordedCode) -> list[str]:
    """Prints what was replayed, and gives the errors."""
    verdict, left = replay.verdict, recorded.not_replayed()
    say(verdict.summary())
    if recorded.unrecorded:
        say(f"{recorded.unrecorded:,} more were sent and never recorded, so cannot be compared.")
    if left:
        counts = ", ".join(f"{count:,} of {source}" for source, count in left.items())
        say(f"Not replayed, and taken as recorded: {counts}.")
    for instance in replay.unfinished:
        say(
            f"{instance.spec.name} never ended {instance.step_name}: it hung, or its process died. "
            "--unfinished runs that step too."
        )
    errors: list[str] = []
    for text, is_error in verdict.differences(code.other_code):
        (errors.append if is_error else say)(text)
    if errors and not replay.is_same_framework:
        errors.append("The framework is other code than was recorded, which may be the cause.")
    if recorded.damaged:
        errors.append(f"The recording is damaged: {recorded.damaged:,} messages cannot be read.")
    return errors + (verdict.gaps if left else [])


def _write(recorded: RecordedRun, out: Path, options: Options) -> Iterator[Path]:
    """Writes a result for each drive of the recording, and gives the paths of their reports."""
    numbers = recorded.drives()
    for number in numbers:
        part = recorded.parts[number]
        folder = out if number == numbers[0] else out / part.name
        profile = profile_for([part], None)
        source = RecordedInput([part], profile)
        origin_ns = None
        with suppress(UserError):  # A run may have had no input.
            origin_ns = source.origin_ns
        with result(source, profile, [], folder, options, origin_ns) as (_, sinks):
            for message in recorded.replayed(number):
                for sink in sinks:
                    sink(*message)
        yield folder / REPORT_NAME
