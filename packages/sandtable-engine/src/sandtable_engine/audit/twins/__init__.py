"""The tasks that `expand` makes from a task: a module for each way of making them."""
