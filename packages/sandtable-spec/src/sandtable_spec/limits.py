"""How much a file, a pattern or an expression may ask of us. Past a limit it is refused, with the limit named."""

MAX_FILE_BYTES = 256 * 2**20
"""Of any file that is read, and again of what a `.gz` file holds."""

MAX_YAML_BYTES = 32 * 2**20
"""Lower, because YAML costs about twenty times what JSON does to read."""

MAX_DOCUMENT_BYTES = 64 * 2**20
"""Of a Word or PDF file, and again of what a Word file unpacks to."""

MAX_HANDLER_BYTES = 2 * 2**20

MAX_DEPTH = 100
"""Lists and maps inside one another."""

MAX_ALIAS_VALUES = 2_000_000
"""Values that a YAML file's aliases stand for, all together."""

MAX_BACKEND_ROWS = 2_000_000
"""In a back end's seed database, which is held in memory."""

MAX_STORED_SEED_ROWS = 20_000
MAX_STORED_SEED_BYTES = 2**20
"""Of one table of a back end's seed, compressed. A larger one is not kept in the results."""

MAX_TEMPLATE_TASKS = 20_000
MAX_TEMPLATE_CHARACTERS = 32_000_000
"""Of the tasks that all of a domain's templates make."""

MAX_TRIALS = 5_000_000
"""In one run."""

SHORTEST_SECRET = 3
"""Characters. Less could not be told from ordinary words, so `never_disclose` passes over it."""

MAX_OFFSET_DAYS = 300_000

MAX_PATTERN_CHARACTERS = 2_000
MAX_PATTERN_SIZE = 20_000
"""Of a pattern with its counted repeats written out, which is how it is compiled."""
PATTERN_SECONDS = 0.5

MAX_EXPRESSION_CHARACTERS = 4_000
MAX_EXPRESSION_RANGE = 1_000
MAX_EXPRESSION_BITS = 4_096
"""Of a whole number that an expression computes."""
MAX_EXPRESSION_OUTPUT = 10_000_000
"""Characters and list items that one evaluation may produce along the way."""
EXPRESSION_SECONDS = 2.0
