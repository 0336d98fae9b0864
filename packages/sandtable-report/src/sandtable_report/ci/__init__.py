"""Results in the formats that CI systems read."""

from sandtable_report.ci.junit import write_junit
from sandtable_report.ci.markdown import escape_markdown, markdown_summary, markdown_table, write_markdown

__all__ = ["escape_markdown", "markdown_summary", "markdown_table", "write_junit", "write_markdown"]
