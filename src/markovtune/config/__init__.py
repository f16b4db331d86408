"""The settings of every command. Nothing heavy is imported here, so help and config errors are instant."""

from markovtune.config.base import Config, RunConfig, read_config
from markovtune.config.data import ExportConfig, GenerateConfig, GradeConfig, RenderConfig, ShowConfig, TaskConfig
from markovtune.config.inference import EvalConfig, InferenceConfig, QuickstartConfig, SolveConfig
from markovtune.config.training import SftConfig

__all__ = [
    "Config",
    "EvalConfig",
    "ExportConfig",
    "GenerateConfig",
    "GradeConfig",
    "InferenceConfig",
    "QuickstartConfig",
    "RenderConfig",
    "RunConfig",
    "SftConfig",
    "ShowConfig",
    "SolveConfig",
    "TaskConfig",
    "read_config",
]
