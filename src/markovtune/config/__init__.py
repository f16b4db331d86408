"""The settings of every command. Nothing heavy is imported here, so help and config errors are instant."""

from markovtune.config.base import Config, RunConfig, read_config
from markovtune.config.calls import CallConfig, ChainConfig
from markovtune.config.data import (
    DataSetConfig,
    ExportConfig,
    GenerateConfig,
    GradeConfig,
    MixConfig,
    RenderConfig,
    ShowConfig,
    TaskConfig,
)
from markovtune.config.inference import EvalConfig, InferenceConfig, QuickstartConfig, SolveConfig
from markovtune.config.pipeline import PipelineConfig
from markovtune.config.sharing import PublishConfig, ReportConfig
from markovtune.config.studies import DemosConfig, StudyConfig
from markovtune.config.training import RlConfig, SftConfig, TrainConfig

__all__ = [
    "CallConfig",
    "ChainConfig",
    "Config",
    "DataSetConfig",
    "DemosConfig",
    "EvalConfig",
    "ExportConfig",
    "GenerateConfig",
    "GradeConfig",
    "InferenceConfig",
    "MixConfig",
    "PipelineConfig",
    "PublishConfig",
    "QuickstartConfig",
    "RenderConfig",
    "ReportConfig",
    "RlConfig",
    "RunConfig",
    "SftConfig",
    "ShowConfig",
    "SolveConfig",
    "StudyConfig",
    "TaskConfig",
    "TrainConfig",
    "read_config",
]
