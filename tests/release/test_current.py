"""The manual names models that the providers still serve, and the dependencies' bounds leave out faulty releases."""

import inspect
import re
import tomllib
from typing import get_args

import pytest
from anthropic.resources.messages import DEPRECATED_MODELS
from anthropic.types import Model
from openai.types.shared import chat_model
from packaging.requirements import Requirement

from tests.support.docs import ROOT, blocks, text

PAGES = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))]


def current_models(provider):
    if provider == "anthropic":
        listed, _any_text = get_args(Model)
        return set(get_args(listed)) - set(DEPRECATED_MODELS)
    # OpenAI's SDK has its table only in the docstring below the list.
    _, deprecated = inspect.getsource(chat_model).split("Deprecated values:")
    return set(get_args(chat_model.ChatModel)) - set(re.findall(r'"([\w.-]+)"', deprecated))


def named_models(page):
    """Each provider and model that the page names. A placeholder such as MODEL is in capitals."""
    named = re.findall(r"(?<![\w./-])(openai|anthropic)[:/]([a-z][\w.-]*\w)", text(page))
    for policy in blocks(page, "yaml"):
        # A cloud or a router may put a prefix before the maker's name for it. No SDK here lists Google's models.
        for model in re.findall(r"^model: \S*?((?:gpt|claude)-\S+)", policy, re.MULTILINE):
            named.append(("openai" if model.startswith("gpt") else "anthropic", model))
    return named


@pytest.mark.parametrize("page", PAGES)
def test_each_model_in_the_manual_is_current(page):
    assert [model for provider, model in named_models(page) if model not in current_models(provider)] == []


def test_the_timestamp_client_is_one_that_accepts_valid_tokens():
    (requirement,) = tomllib.loads(text("pyproject.toml"))["project"]["optional-dependencies"]["timestamp"]
    assert list(Requirement(requirement).specifier.filter(["1.0.3", "1.0.5", "1.0.6"])) == ["1.0.6"]
