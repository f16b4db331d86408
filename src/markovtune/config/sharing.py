"""Settings of the commands that show a run's work to others."""

from typing import Literal

from pydantic import Field

from markovtune.config.base import Config


class PublishConfig(Config):
    """Upload an adapter, a model or a data set to the Hugging Face Hub, with its card."""

    command = "publish"
    positionals = ("folder", "repo")

    folder: str = Field(min_length=1, description="The output of sft, rl, generate, mix or demos.")
    repo: str = Field(min_length=1, description="OWNER/NAME, or a NAME under your own account.")
    public: bool = Field(False, description="Make a new repo public, or allow one that already is.")
    merge: bool = Field(False, description="Merge the adapter into its base, and upload the whole model.")
    dtype: Literal["float32", "float16", "bfloat16"] = Field(
        "float32", description="Precision of merged weights. Fewer bits round more of the update away."
    )
    evals: list[str] | None = Field(
        None, description="Runs of eval for the card. By default those beside the folder that scored these weights."
    )
    license: str | None = Field(
        None, pattern=r"^[a-z0-9][a-z0-9.-]*$", description="A hub id such as mit. By default the base's or the data's."
    )
    base_model: str | None = Field(None, description="The base's hub id, if it was trained from a local copy.")
    dry_run: bool = Field(False, description="Show the card and the files, and upload nothing.")
    output_dir: str | None = Field(None, min_length=1, description="A new folder in which to keep those files.")


class ReportConfig(Config):
    """Make one self-contained HTML page from runs, with its tables as Markdown and CSV."""

    command = "report"
    positionals = ("runs",)

    runs: list[str] = Field(min_length=1, description="Runs' folders, or folders that hold them.")
    output_dir: str = Field("runs/report", min_length=1, description="Where to write the report.")
    title: str = Field("markovtune report", description="The page's heading.")
    baseline: str | None = Field(None, description="The model or method to compare with. By default the first.")
    report_to: Literal["none", "wandb"] = Field("none", description="Also log the tables there.")
    run_name: str | None = Field(None, description="The run's name in the tracker.")
