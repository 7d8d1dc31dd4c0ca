"""Programs that some tests need."""

import os
import shutil

import pytest


def program(name):
    """Find a program, or else skip the test. In CI, which installs them all, fail it."""
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
