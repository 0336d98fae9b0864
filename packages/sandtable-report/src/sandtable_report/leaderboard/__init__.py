"""A leaderboard, for the terminal and as its three files."""

from sandtable_report.leaderboard.outputs import print_board, write_board

__all__ = ["print_board", "write_board"]
