"""Which AWS region, and what Claude is called there. Read without boto3, so that a dry run can know both."""

import configparser
import os
import re
from contextlib import suppress
from pathlib import Path

from sandtable_engine.models import ModelOptions
from sandtable_spec import SandtableError

# Bedrock serves Claude through inference profiles. These keep a call within the region's own geography.
_GEOGRAPHIES = {
    "us-gov-": "us-gov",
    "us-": "us",
    "eu-": "eu",
    "ap-northeast-1": "jp",
    "ap-northeast-3": "jp",
    "ap-southeast-2": "au",
    "ap-southeast-4": "au",
    "ap-": "apac",
}
# Later models go by their plain names.
_VERSIONED_NAMES = {
    "claude-haiku-4-5": "claude-haiku-4-5-20251001-v1:0",
    "claude-opus-4-1": "claude-opus-4-1-20250805-v1:0",
    "claude-opus-4-5": "claude-opus-4-5-20251101-v1:0",
    "claude-opus-4-6": "claude-opus-4-6-v1",
    "claude-sonnet-4-5": "claude-sonnet-4-5-20250929-v1:0",
}
_SETTINGS_FILES = {"AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials", "AWS_CONFIG_FILE": "~/.aws/config"}


def aws_region(options: ModelOptions) -> str | None:
    """The region in the options, else in `AWS_REGION`, `AWS_DEFAULT_REGION` or the AWS profile."""
    environment = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    region = options.region or environment or _region_of_profile(options.aws_profile)
    if region and not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", region):  # it becomes part of a host's name
        raise SandtableError(f"{region!r} is not an AWS region.\n  Write it like eu-west-1.")
    return region


def _region_of_profile(profile: str | None) -> str | None:
    profile = profile or os.environ.get("AWS_DEFAULT_PROFILE") or os.environ.get("AWS_PROFILE") or "default"
    for variable, usual in _SETTINGS_FILES.items():
        settings = configparser.RawConfigParser()
        with suppress(configparser.Error, UnicodeError):  # boto3 says what is wrong with the file
            settings.read(Path(os.environ.get(variable, usual)).expanduser())
        for section in (f"profile {profile}", profile):
            if region := settings.get(section, "region", fallback=None):
                return region
    return None


def claude_on_bedrock(name: str, region: str | None) -> str:
    """Bedrock's id for a Claude model.

    `claude-opus-5-5` in eu-west-1 is `eu.anthropic.claude-opus-5-5`. A full id or an ARN stays as it is.
    """
    if not name.startswith("claude-"):
        return name
    name = _VERSIONED_NAMES.get(name, name)
    if re.search(r"-\d{8}$", name):
        name += "-v1:0"
    for prefix, geography in _GEOGRAPHIES.items():
        if region and region.startswith(prefix):
            return f"{geography}.anthropic.{name}"
    return f"global.anthropic.{name}"


def bedrock_names(name: str) -> set[str]:
    """What `claude_on_bedrock` makes of a name in any region."""
    return {claude_on_bedrock(name, region) for region in (None, *_GEOGRAPHIES)}
