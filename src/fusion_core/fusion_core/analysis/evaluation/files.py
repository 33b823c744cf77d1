"""Writes an evaluation's folder, which changes only once the batch is complete."""

import csv
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

from filelock import FileLock, Timeout

from fusion_core.analysis.drives import BAGS, EVALUATION_FILE, WORST
from fusion_core.analysis.evaluation import earlier, edge_picture, overview
from fusion_core.analysis.evaluation.evaluation import Evaluation, Table
from fusion_core.analysis.evaluation.job import Figure
from fusion_core.analysis.evaluation.rows import ERROR, FAILED
from fusion_core.analysis.out_folder import REPORT_NAME, RESULT_FILES
from fusion_core.analysis.spreadsheet import as_text
from fusion_core.analysis.templates import render
from fusion_core.errors import UserError

_CHANGES = "changes.csv"
_FILES = (EVALUATION_FILE, "runs.csv", "events.csv", _CHANGES, "junit.xml", REPORT_NAME)
UNFINISHED = ".unfinished"
# The report stays light. The tables have all.
_MAX_SHOWN, _MAX_DRAWN = 200, 30
_NOT_IN_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@contextmanager
def claimed(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Locks the folder, and gives the one in it that stays if the block is interrupted."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. --out needs a folder.")
    present, unfinished = [e for e in _FILES if (folder / e).exists()], folder / UNFINISHED
    if present and EVALUATION_FILE not in present:
        raise UserError(
            f"{folder} has a {present[0]} that no evaluation wrote. Give another --out."
        )
    if present and not overwrite:
        raise UserError(
            f"{folder} holds an earlier evaluation. Give another --out, or --overwrite."
        )
    unfinished.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(unfinished / "lock")
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another evaluation is under way in {folder}.") from None
    try:
        yield unfinished
    finally:
        lock.release()
    shutil.rmtree(unfinished, ignore_errors=True)


def write_files(evaluation: Evaluation, unfinished: Path, bags: Sequence[str]) -> None:
    """Makes the files in the folder that `claimed` has given, and then moves them up."""
    facts, runs, events, changes, junit, report = drafts = [unfinished / name for name in _FILES]
    bags = [each for each in bags if (unfinished / BAGS / each).is_dir()]
    known = earlier.Earlier.of(evaluation.rows, bags, [each.file for each in evaluation.edges])
    facts.write_text(known.model_dump_json(), encoding="utf-8")
    _write_table(runs, evaluation.runs_table())
    _write_table(events, evaluation.events_table())
    if evaluation.missing is not None:
        _write_table(changes, evaluation.changes_table())
    _write_junit(junit, evaluation)
    _write_report(report, evaluation)
    _remove_earlier(unfinished.parent)
    _move_bags(unfinished, bags)
    _write_worst(unfinished.parent / WORST, evaluation)
    for draft in drafts:
        if draft.exists():
            draft.replace(unfinished.parent / draft.name)
        else:
            with suppress(FileNotFoundError):
                (unfinished.parent / draft.name).unlink()


def earlier_files(folder: Path) -> list[Path]:
    """The bags and the scenarios that a new evaluation in this folder would replace."""
    with suppress(UserError):
        known = earlier.Earlier.read(folder)
        places = (BAGS, known.bags), (WORST, known.worst)
        return [folder / place / Path(each).name for place, names in places for each in names]
    return []


def _remove_earlier(folder: Path) -> None:
    """Other files in a bag's folder stay, as they do after a replay."""
    for each in earlier_files(folder):
        is_bag = each.parent.name == BAGS
        for file in [each / name for name in RESULT_FILES] if is_bag else [each]:
            file.unlink(missing_ok=True)
        with suppress(OSError):
            os.removedirs(each if is_bag else each.parent)


def _write_worst(folder: Path, evaluation: Evaluation) -> None:
    for edge in evaluation.edges:
        folder.mkdir(exist_ok=True)
        row = edge.worst()
        words = [f"The worst case: {row.identity}, which has {row.status}.", *row.failures]
        head = "".join(f"# {line}\n" for each in words for line in each.splitlines())
        (folder / edge.file).write_text(head + row.outcome.plain_scenario, encoding="utf-8")


def _move_bags(unfinished: Path, names: Sequence[str]) -> None:
    folder = unfinished.parent
    for new in names:
        (folder / BAGS / new).mkdir(parents=True, exist_ok=True)
        for name in RESULT_FILES:
            (unfinished / BAGS / new / name).replace(folder / BAGS / new / name)


def _write_table(file: Path, table: Table) -> None:
    with file.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        csv.writer(stream).writerows(map(_cell, row) for row in (table.columns, *table.rows))


def _cell(value: Figure) -> str:
    if isinstance(value, float):
        return f"{value + 0.0:.9g}"
    if isinstance(value, str):
        return as_text(value)
    return "" if value is None else str(value).lower()


def _write_junit(file: Path, evaluation: Evaluation) -> None:
    cases = [(str(row.identity), row.status, row.problem) for row in evaluation.rows]
    cases += overview.broken_totals(evaluation)
    statuses = [status for _, status, _ in cases]
    counts = {
        "tests": len(cases),
        "failures": statuses.count(FAILED),
        "errors": statuses.count(ERROR),
    }
    attributes = {"name": "fusion evaluate", **{key: str(n) for key, n in counts.items()}}
    root = ElementTree.Element("testsuites", attributes)
    suite = ElementTree.SubElement(root, "testsuite", attributes)
    for name, status, problem in cases:
        name, problem = (_NOT_IN_XML.sub("\ufffd", each) for each in (name, problem))
        case = ElementTree.SubElement(suite, "testcase", classname="fusion", name=name)
        if tag := {FAILED: "failure", ERROR: "error"}.get(status):
            ElementTree.SubElement(case, tag, message=problem).text = problem
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(file, "utf-8", xml_declaration=True)


def _write_report(file: Path, evaluation: Evaluation) -> None:
    page = render(
        Path(__file__).with_name("page.html"),
        evaluation=evaluation,
        overview=overview,
        figure=overview.figure_text,
        labels=list(dict.fromkeys(e for row in evaluation.rows for e in row.outcome.labels)),
        runs=evaluation.runs_table(),
        most=_MAX_SHOWN,
        pictures=[edge_picture.draw(each) for each in evaluation.edges[:_MAX_DRAWN]],
        worst=WORST,
    )
    file.write_text(page, encoding="utf-8", errors="replace")
