"""Which problems an RL run trains on, and which it holds out."""

from markovtune.config import RlConfig
from markovtune.data_gen.held_out import test_sets
from markovtune.data_gen.seen import state_key
from markovtune.records import Problem, UserError
from markovtune.seeds import derive_seed
from markovtune.tasks.catalog import Task, load_task


def split_problems(task: Task, config: RlConfig) -> tuple[list[Problem], list[Problem], int]:
    """Those to train on, those held out for the task score, and how many are duplicates or overlap a test set."""
    overlap = test_sets(task, config.task, config.decontaminate or (), config)
    clean = {
        state_key(problem.question.state): problem
        for problem in task.problems()
        if not overlap.find(problem.question.state, problem.gold.answers)
    }
    if not clean:
        raise UserError(f"Every problem overlaps a test set ({', '.join(overlap.names)}).")
    problems = sorted(clean.values(), key=lambda problem: derive_seed(config.seed, problem.id))
    count = min(config.eval_problems, len(problems) // 10)
    if task.is_family and config.eval_problems and config.split == "train":
        depths = sorted({problem.depth for problem in problems if problem.depth})
        validation = config.model_copy(update={"split": "validation", "limit": config.eval_problems, "depths": depths})
        return problems, list(load_task(config.task, validation).problems()), task.size - len(clean)
    return problems[count:], problems[:count], task.size - len(clean)
