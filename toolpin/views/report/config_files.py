"""A config as the files to copy or download."""

from pathlib import PurePosixPath

from toolpin_analysis.model.result import Config, ConfigFile

_SUFFIXES = {"python": "py", "typescript": "ts", "shell": "sh", "markdown": "md", "text": "txt"}


def config_files(config: Config) -> list[ConfigFile]:
    """A report kept by the first release has only the snippet."""
    return config.files or [ConfigFile(None, config.language, config.snippet)] * bool(config.snippet)


def file_name(file: ConfigFile) -> str:
    return (
        PurePosixPath(file.path).name if file.path else f"toolpin_config.{_SUFFIXES.get(file.language, file.language)}"
    )
