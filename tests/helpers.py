"""A scripted model, and other small things that many tests use."""

import asyncio
import json
from pathlib import Path

from markovtune.backends.types import Reply
from markovtune.config import InferenceConfig
from markovtune.methods.catalog import plan, run_method

ROOT = Path(__file__).parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"
HOSTILE = "</script><img src=x onerror=\"document.title='taken'\"><b>&amp;"


class Scripted:
    """Gives the listed replies in turn, or whatever a function makes of the request."""

    def __init__(self, replies, tuning=None):
        self.replies, self.tuning, self.requests = replies, tuning, []

    async def complete(self, request):
        self.requests.append(request)
        reply = self.replies(request) if callable(self.replies) else self.replies[len(self.requests) - 1]
        return (
            reply if isinstance(reply, Reply) else Reply(reply, len(str(request.messages).split()), len(reply.split()))
        )

    def prompt(self, index):
        return self.requests[index].messages[-1]["content"]


def run(method, question, backend, **settings):
    config = InferenceConfig(**settings)
    return asyncio.run(run_method(plan(method, config), question, backend, config, 0))


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


# One plain step of gradient descent at rate 1, so that the change in the weights is the gradient.
DESCENT = {"optim": "sgd", "learning_rate": 1, "warmup_steps": 0, "max_grad_norm": 0, "lr_scheduler_type": "constant"}
RL = {"task": "hops", "limit": 8, "num_generations": 4, "per_device_train_batch_size": 16, "max_completion_length": 48}
RL |= {"max_transitions": 6, "eval_problems": 0, "dtype": "float32", "use_cpu": True, "max_steps": 1}


def flags(settings):
    return [str(word) for key, value in settings.items() for word in (f"--{key}", value)]
