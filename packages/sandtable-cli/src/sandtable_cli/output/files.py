"""Saving results and their pages, without ever overwriting another run's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sandtable_cli.output.console import notice
from sandtable_engine.runs import RunFolder, load_run
from sandtable_report.html import CUSTOMER_REPORT_FILE, REPORT_FILE, write_report
from sandtable_spec import SandtableError
from sandtable_spec.results import RESULTS_FILE, Results, results_path
from sandtable_spec.start_folder import fixed


def _archive(folder: RunFolder) -> None:
    if moved_to := folder.archive():
        notice(f"{folder.path} held an earlier run, which is now in {moved_to}")


def add_report(results: Results, folder: Path, *, html: bool) -> list[Path]:
    """Write the report beside results that are already saved, and give the paths of both."""
    paths = [folder / RESULTS_FILE]
    report = folder / REPORT_FILE
    if html:
        write_report(results, report)
        paths.append(report)
    elif fixed(report).exists():
        notice(f"{report} is now out of date. To renew it: sandtable report {folder}")
    customer_report = folder / CUSTOMER_REPORT_FILE
    if fixed(customer_report).exists():
        notice(f"{customer_report} is now out of date. To renew it: sandtable report {folder} --audience customer")
    return paths


def report_beside(results: Results, file: Path, *, html: bool) -> list[Path]:
    """Write the report beside a file of results, and give the paths of both.

    A renamed file, such as a kept baseline, gets no report, since the one in its folder is another run's.
    """
    if file.name != RESULTS_FILE:
        return [file]
    return add_report(results, file.parent, html=html)


def names_a_page(out: Path) -> bool:
    """Whether `-o` names the page itself, and not a folder for it."""
    if out.suffix.lower() in (".html", ".htm") and not fixed(out).is_dir():
        return True
    if fixed(out).is_file():
        raise SandtableError(f"-o takes a folder or a name that ends in .html, and {out} is another kind of file.")
    return False


def place_page(name: str, run: Results, source: Path, out: Path | None) -> Path:
    """Where a page of the run that was read from `source` goes, so that it never stands as the page of another run."""
    if out and names_a_page(out):
        return out
    file = results_path(source)
    folder = RunFolder(out or file.parent)
    is_beside = fixed(folder.path).resolve() == fixed(file.parent).resolve()
    if is_beside and file.name != RESULTS_FILE and folder.holds_a_run:
        return folder.path / f"{file.stem}-{name}"
    if not is_beside and folder.holds_a_run and folder.run_id() != run.run_id:
        with folder:
            _archive(folder)
    return folder.path / name


def save_as_new_run(results: Results, out: Path, *, html: bool) -> list[Path]:
    """Write results into a folder, moving aside any run that it holds."""
    with RunFolder(out) as folder:
        _archive(folder)
        folder.save(results)
        return add_report(results, out, html=html)


@contextmanager
def revising(
    source: Path, out: Path | None, *, html: bool
) -> Iterator[tuple[Results, Callable[[Results], list[Path]]]]:
    """Stored results, and a function that saves their revision: in `out`, or else in their place."""
    file = results_path(source)
    goes_elsewhere = out is not None and fixed(results_path(out)).resolve() != fixed(file).resolve()
    if goes_elsewhere or not fixed(file.parent).is_dir():
        yield load_run(source), lambda revised: save_as_new_run(revised, out or file.parent, html=html)
        return
    with RunFolder(file.parent, file.name) as folder:

        def save(revised: Results) -> list[Path]:
            folder.save(revised)
            return report_beside(revised, file, html=html)

        yield load_run(source), save
