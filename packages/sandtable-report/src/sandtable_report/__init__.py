"""Show sandtable results: terminal, HTML, Markdown and JUnit."""
