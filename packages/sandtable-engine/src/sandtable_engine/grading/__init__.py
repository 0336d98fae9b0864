"""From a trial's calls, words and end state to its verdict."""
