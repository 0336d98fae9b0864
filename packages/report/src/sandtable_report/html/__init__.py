"""Pages that stand alone: one file each, with no server and no request."""

from sandtable_report.html.report import REPORT_FILE, write_report

__all__ = ["REPORT_FILE", "write_report"]
