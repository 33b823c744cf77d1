"""`fusion view`."""

import math
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from fusion_core.adapters.stretch import Stretch
from fusion_core.analysis.viewer.settings import ViewSettings, check_installed
from fusion_core.cli.options import From, Inputs, To, Vehicle
from fusion_core.cli.progress import progress
from fusion_core.cli.run_profile import profile_to_read
from fusion_core.cli.terminal import say, tell
from fusion_core.cli.view_options import Map, Plots, Port, Web
from fusion_core.engine.process.signals import stop_on_signals, wait_for_stop
from fusion_core.errors import UserError

_SUFFIX, _MAGIC = ".rrd", b"RRF"


def view(
    inputs: Inputs,
    vehicle: Vehicle = None,
    at_s: Annotated[
        float | None, typer.Option("--at", metavar="SECONDS", help="Open this far into the run.")
    ] = None,
    from_s: From = None,
    to_s: To = None,
    plot: Plots = None,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE.rrd", help="Write one file, with its layout, and open nothing."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
    has_map: Map = False,
    web: Web = False,
    port: Port = None,
) -> None:
    """Look at a run, a recording or a saved view, in an interactive viewer."""
    stretch, settings = Stretch(from_s, to_s), ViewSettings(plot or (), at_s, has_map, web, port)
    if at_s is not None and not 0 <= at_s < math.inf:
        raise UserError(f"--at needs seconds into the run, not {at_s:g}.")
    if save and (web or port):
        raise UserError("--save opens nothing, so it takes no --web or --port.")
    check_installed()
    if any(path.suffix == _SUFFIX for path in inputs):
        if len(inputs) > 1 or vehicle or stretch or plot or save:
            raise UserError(
                "A saved view opens alone, and takes no --vehicle, --from, --to, --plot or --save."
            )
        _show(_saved(inputs[0]), settings)
    elif save:
        with _new_file(save, overwrite) as draft:
            _write(draft, inputs, vehicle, stretch, settings)
        options = [] if at_s is None else ["--at", f"{at_s:.10g}"]
        command = ["fusion", "view", str(save), *options, *["--map"] * has_map]
        say(f"Saved {save.stat().st_size / 1e6:,.1f} MB. To open it: {shlex.join(command)}")
    else:
        with TemporaryDirectory(prefix="fusion-view-") as folder:
            file = Path(folder, f"run{_SUFFIX}")
            first_s = _write(file, inputs, vehicle, stretch, settings)
            _show(file, settings._replace(at_s=first_s if at_s is None else at_s))


def _write(
    file: Path, inputs: list[Path], vehicle: str | None, stretch: Stretch, settings: ViewSettings
) -> float:
    from fusion_core.adapters.recorded import RecordedInput

    profile = profile_to_read(inputs, vehicle)
    source = RecordedInput(inputs, profile, outputs=True, stretch=stretch)
    from fusion_core.analysis.viewer.rrd_file import write_rrd

    with progress("Reading") as on_progress:
        first_s, _ = write_rrd(file, source, profile, settings, on_progress)
    for doubt in source.findings.doubts:
        tell(f"warning: {doubt}")
    if skipped := source.findings.skipped.total():
        tell(f"warning: Skipped {skipped:,} damaged or invalid messages.")
    return first_s


def _show(file: Path, settings: ViewSettings) -> None:
    from fusion_core.analysis.viewer.web import WebViewer
    from fusion_core.analysis.viewer.window import Window

    stop = stop_on_signals()
    if not settings.is_in_browser:
        Window(str(file), has_map=settings.has_map).stay(settings.at_s, stop)
        return
    with closing(WebViewer(file, settings)) as server:
        print(f"The viewer is at {server.url}", flush=True)
        tell("Ctrl-C ends it.")
        server.open_browser()
        while not wait_for_stop(stop, 1.0):
            pass


def _saved(file: Path) -> Path:
    if not file.is_file():
        raise UserError(f"There is no file {file}.")
    with file.open("rb") as stream:
        if stream.read(len(_MAGIC)) != _MAGIC:
            raise UserError(f"{file} is no saved view. `fusion view INPUT --save FILE` writes one.")
    return file.absolute()


@contextmanager
def _new_file(file: Path, overwrite: bool) -> Iterator[Path]:
    """Gives a path to write to, which becomes `file` only if the block ends well."""

    def check_free() -> None:
        if file.is_dir() or (file.exists() and not overwrite):
            way_out = "" if file.is_dir() else ", or --overwrite"
            raise UserError(f"{file} exists. Give another --save{way_out}.")

    if file.suffix != _SUFFIX:
        raise UserError(f"--save needs a name that ends in {_SUFFIX}, not {file}.")
    check_free()
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=file.parent) as folder:
        yield Path(folder, file.name)
        check_free()
        Path(folder, file.name).replace(file)
