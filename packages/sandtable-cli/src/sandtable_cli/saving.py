"""What every command that produces results does with them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sandtable_adapters.prices import prices_with
from sandtable_cli.console import notice
from sandtable_cli.locate import locate
from sandtable_engine.runs import RunFolder, load_run
from sandtable_report.html import CUSTOMER_REPORT_FILE, REPORT_FILE, write_report
from sandtable_spec import SandtableError
from sandtable_spec.prices import Prices, load_prices
from sandtable_spec.results import RESULTS_FILE, Results, results_path


def all_prices(file: Path | None = None) -> Prices:
    """The built-in prices, under those of `--prices`."""
    return prices_with(load_prices(locate(file)) if file else {})


def archive(folder: RunFolder) -> None:
    if shelf := folder.archive():
        notice(f"{folder.path} held an earlier run, which is now in {shelf}")


def add_report(results: Results, folder: Path, *, html: bool) -> list[Path]:
    """Write the report beside results that are already saved, and give the paths of both."""
    report = folder / REPORT_FILE
    if html:
        write_report(results, report)
    elif report.exists():
        notice(f"{report} is now out of date. To renew it: sandtable report {folder}")
    if (signed := folder / CUSTOMER_REPORT_FILE).exists():
        notice(f"{signed} is now out of date. To renew it: sandtable report {folder} --audience customer")
    return [folder / RESULTS_FILE, report] if html else [folder / RESULTS_FILE]


def report_beside(results: Results, file: Path, *, html: bool) -> list[Path]:
    """As `add_report`, but a renamed file, such as a kept baseline, gets none: its folder's report is another run's."""
    return add_report(results, file.parent, html=html) if file.name == RESULTS_FILE else [file]


def place_page(name: str, run: Results, source: Path, out: Path | None) -> Path:
    """Where a page of the run that was read from `source` goes, so that it never stands as the page of another run."""
    if out and out.suffix.lower() in (".html", ".htm") and not out.is_dir():
        return out
    if out and out.is_file():
        raise SandtableError(f"-o takes a folder or a name that ends in .html, and {out} is another kind of file.")
    file = results_path(source)
    folder = RunFolder(out or file.parent)
    is_beside = folder.path.resolve() == file.parent.resolve()
    if is_beside and file.name != RESULTS_FILE and folder.holds_a_run:
        return folder.path / f"{file.stem}-{name}"
    if not is_beside and folder.holds_a_run and folder.run_id() != run.run_id:
        with folder:
            archive(folder)
    return folder.path / name


def save_as_new_run(results: Results, out: Path, *, html: bool) -> list[Path]:
    """Write results into a folder, moving aside any run that it holds."""
    with RunFolder(out) as folder:
        archive(folder)
        folder.save(results)
        return add_report(results, out, html=html)


@contextmanager
def revising(
    source: Path, out: Path | None, *, html: bool
) -> Iterator[tuple[Results, Callable[[Results], list[Path]]]]:
    """Stored results, and a function that saves their revision: in `out`, or else in their place."""
    file = results_path(source)
    if not file.parent.is_dir() or (out and results_path(out).resolve() != file.resolve()):
        yield load_run(source), lambda revised: save_as_new_run(revised, out or file.parent, html=html)
        return
    with RunFolder(file.parent, file.name) as folder:

        def save(revised: Results) -> list[Path]:
            folder.save(revised)
            return report_beside(revised, file, html=html)

        yield load_run(source), save
