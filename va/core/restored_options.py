"""Which of an agent's arguments it gets again when its session is restored."""

import itertools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from va.core.errors import Conflict
from va.core.schema import Schema

_OPTION_NAME = re.compile(r"--[\w.-]{1,40}|-\w?")  # no more than that, since a value may follow


class SortedArgs(NamedTuple):
    """An agent's arguments, split into those that a restore repeats and those that it cannot."""

    kept: list[list[str]]  # each option with its values
    unknown: list[str]  # names alone


class RestoredOptions(Schema):
    """An agent's options, as words: `--flag`, `--one-value=` or `--many-values=...`.

    Any other option may be a restriction, or may carry a prompt, so it is reported as unknown.
    """

    kept: list[str] = []
    dropped: list[str] = []  # these give a prompt or choose a conversation, so are not repeated
    subcommands: str = ""  # these are unknown; any other plain word is a prompt
    takes_plain_prompt: bool = True
    yargs: bool = False  # that parser reads on after `--many=a`, and takes `--flag false`

    def sort(self, args: Sequence[str]) -> SortedArgs:
        kept, dropped = _forms(self.kept), _forms(self.dropped)
        result, position = SortedArgs([], []), 0
        while position < len(args) and (arg := args[position]) != "--":
            name, end = arg.partition("=")[0], position + 1
            if name in kept or name in dropped:
                end += self._value_count((kept | dropped)[name], arg, args[end:])
                if name in kept:
                    result.kept.append(list(args[position:end]))
            elif option := _OPTION_NAME.match(arg):
                result.unknown.append(option[0])
            elif arg in self.subcommands.split():
                result.unknown.append(arg)
            elif not self.takes_plain_prompt and not result.unknown:
                result.unknown.append("a subcommand or path")
            position = end
        return result

    def without_dropped(self, args: Sequence[str]) -> list[str]:
        """`args` without the options that give a prompt or choose a conversation."""
        dropped, rest, position = _forms(self.dropped), [], 0
        while position < len(args) and (arg := args[position]) != "--":
            position += 1
            if (name := arg.partition("=")[0]) in dropped:
                # An option such as `--resume` may or may not be followed by an id.
                position += self._value_count(dropped[name] or "=...", arg, args[position:])
            else:
                rest.append(arg)
        return rest

    def without_prompt(self, args: Sequence[str], was_said: Callable[[str], bool]) -> list[str]:
        """The options in `args`, known or not, in a form in which no word can run as a prompt."""
        kept, rest, position = _forms(self.kept), self.without_dropped(args), 0
        if not self.takes_plain_prompt:
            return rest
        options: list[str] = []
        while position < len(rest):
            arg, following = rest[position], rest[position + 1 :]
            name = arg.partition("=")[0]
            position += 1
            if name not in kept and not arg.startswith("-"):
                continue
            values = following[: self._value_count(kept.get(name, "=..."), arg, following)]
            position += len(values)
            if name in kept:
                options += [arg, *values]
            else:
                options += self._attached(arg, [word for word in values if not was_said(word)])
        return options

    def _attached(self, option: str, words: list[str]) -> list[str]:
        """Words after an unknown option may be its values, or a prompt that va did not find."""
        if not words:
            return [option]
        # Given a value that it does not take, a long option is refused, but yargs turns it off.
        if self.yargs or not option.startswith("--"):
            raise Conflict(
                f"va cannot tell whether what follows {option.partition('=')[0]} is its value or a "
                "prompt that the agent has had; start it anew with `va session create`, and "
                "write such an option as --name=value"
            )
        return [f"{option}={word}" for word in words]

    def _value_count(self, form: str, arg: str, following: Sequence[str]) -> int:
        """How many of the `following` words belong to the option `arg`."""
        has_value = "=" in arg
        if form == "=..." and (self.yargs or not has_value):
            return len(list(itertools.takewhile(lambda word: word[:1] != "-", following)))
        if has_value or not following:
            return 0
        return int(form == "=" or (self.yargs and following[0] in ("true", "false")))


def _forms(lines: list[str]) -> dict[str, str]:
    parts = (option.partition("=") for line in lines for option in line.split())
    return {name: equals + many for name, equals, many in parts}
