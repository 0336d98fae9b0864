"""A served conversation may follow no scenario. It then starts from the seed, and only the rules grade it."""

from sandtable_spec.domain import Caller, Domain, Task

NO_TASK = "no-task"


def with_no_task(domain: Domain) -> Domain:
    """The domain with one more task, for such conversations to be stored under."""
    if any(task.id == NO_TASK for task in domain.tasks):
        return domain
    task = Task(id=NO_TASK, description="Conversations graded by the rules alone.", user=Caller(instructions=""))
    return domain.model_copy(update={"tasks": [*domain.tasks, task]})
