"""The options that a configuration file sets, and what they say of a model's variables.

A *model* here is a set of rules over Boolean variables, such as a feature model.
It has no place for Kconfig's third state `m` or for a number, so the tools that translate
Kconfig give one option several variables. Which ones can be seen only in the model.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from contrastive.logic.explanation import Literal, cnf_formula
from contrastive.logic.formula import Formula
from contrastive.logic.sources import Loaded, Source

YES, MODULE, NO = "y", "m", "n"
"""Kconfig's three states: built in, built as a module, and off."""
PREFIX = "CONFIG_"
"""Kconfig writes it before each name. A model may have it or not."""


class Configuration(Loaded):
    """The formula of a configuration file: each option is on, unless it is False or `n`.

    A setting is the truth of one variable, or else Kconfig's: `y`, `m`, `n`, a number, or a text
    in its double quotes. With `omits_abstract`, the file is silent on a feature tree's abstract
    features, even on those that are on.
    """

    def __init__(
        self, path: Path, settings: Mapping[str, bool | str], omits_abstract: bool = False
    ) -> None:
        values = {option: _is_on(setting) for option, setting in settings.items()}
        super().__init__(_conjunction(values), Source(path, frozenset(values)))
        self.settings = settings
        self.omits_abstract = omits_abstract
        """Whether the file leaves out the features that only structure a feature tree."""

    @property
    def is_kconfig(self) -> bool:
        """Whether the settings are Kconfig's, and not plain truth values."""
        return any(isinstance(setting, str) for setting in self.settings.values())

    def over(self, variables: Collection[str]) -> Loaded:
        """Returns the formula in a model's variables. An option that it lacks keeps its name."""
        options = OptionVariables(variables, self.settings)
        values: dict[str, bool] = {}
        for option, setting in self.settings.items():
            values |= options.values(option, setting) or {option: _is_on(setting)}
        return Loaded(_conjunction(values), Source(self.source.path, frozenset(values)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Configuration, (self.source.path, self.settings, self.omits_abstract)


def _is_on(setting: bool | str) -> bool:
    return setting not in (False, NO)


def _conjunction(values: Mapping[str, bool]) -> Formula:
    return cnf_formula((Literal(name, value),) for name, value in values.items())


def with_and_without_prefix(option: str) -> tuple[str, ...]:
    """Returns the names that a model may have for an option, the exact one first."""
    return option, option.removeprefix(PREFIX), PREFIX + option


class OptionVariables:
    """Finds the variables by which a Boolean model stands for an option.

    `stated` are the options that the configuration sets. One of them that is called `X_MODULE`
    is an option of its own, and not the state of `X`.
    """

    def __init__(self, variables: Collection[str], stated: Iterable[str] = ()) -> None:
        self._variables = variables
        self._stated = {option.removeprefix(PREFIX) for option in stated}
        self.by_value: defaultdict[str, dict[str, str]] = defaultdict(dict)
        """For each option that has variables such as `HZ=100`, the variable of each value."""
        for variable in variables:
            option, equals_sign, value = variable.partition("=")
            if equals_sign and option.isidentifier():
                self.by_value[option][value] = variable

    def values(self, option: str, setting: bool | str) -> dict[str, bool]:
        """Returns the value of each variable of an option, or {} if the model cannot express it."""
        for name in with_and_without_prefix(option):
            if isinstance(setting, bool):
                values = {name: setting} if name in self._variables else {}
            else:
                values = self._tristate(name, setting) | self._enumerated(name, setting)
            if values:
                return values
        return {}

    def value_variables(self, option: str) -> dict[str, str]:
        """Returns the variable of each value that the model knows for a number or a text."""
        for name in with_and_without_prefix(option):
            if name in self.by_value:
                return self.by_value[name]
        return {}

    def _tristate(self, name: str, setting: str) -> dict[str, bool]:
        """Returns the values of the variables that tell `y`, `m` and `n` apart for an option."""
        values = {}
        if name in self._variables:
            values[name] = setting != NO
        # kconfigreader and undertaker: X is built in, and X_MODULE is a module.
        if self._is_state(f"{name}_MODULE") and (values or setting in (MODULE, NO)):
            values = dict.fromkeys(values, setting not in (MODULE, NO))
            values[f"{name}_MODULE"] = setting == MODULE
        # LVAT: X is on for `m` and `y`, and X_m for `y` alone.
        elif values and self._is_state(f"{name}_m"):
            values[f"{name}_m"] = setting not in (MODULE, NO)
        return values

    def _is_state(self, variable: str) -> bool:
        """Returns whether the model has this variable, and it is not an option of its own."""
        return variable in self._variables and variable.removeprefix(PREFIX) not in self._stated

    def _enumerated(self, name: str, setting: str) -> dict[str, bool]:
        """Returns the values of variables such as `HZ=100`, or {} if none fits the setting."""
        variables = self.by_value.get(name, {})
        chosen = variables.get(setting) or variables.get(setting.strip('"'))
        if chosen is None and setting != NO:
            return {}
        return {variable: variable == chosen for variable in variables.values()}
