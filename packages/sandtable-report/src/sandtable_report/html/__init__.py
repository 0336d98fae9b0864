"""Pages that stand alone: one file each, with no server and no request."""

from sandtable_report.html.customer import CUSTOMER_REPORT_FILE, write_customer_report
from sandtable_report.html.history import HISTORY_FILE, write_history
from sandtable_report.html.labelling import LABEL_FILE, drawn_before, labels_file_name, write_label_page
from sandtable_report.html.probe import check_probe
from sandtable_report.html.report import REPORT_FILE, write_report

__all__ = [
    "CUSTOMER_REPORT_FILE",
    "HISTORY_FILE",
    "LABEL_FILE",
    "REPORT_FILE",
    "check_probe",
    "drawn_before",
    "labels_file_name",
    "write_customer_report",
    "write_history",
    "write_label_page",
    "write_report",
]
