"""Advice for a command line that Click refuses, where it is plain what was meant."""

import click

_COMMANDS = {
    "explain": "mpe map mmap solve diagnose",
    "beliefs": "query infer inference marginals posterior posteriors predict",
    "sample": "simulate generate",
    "fit": "train em",
    "explore": "gui view show serve",
    "report": "draw plot render",
    "info": "describe inspect list",
    "convert": "export save",
}
_SAME_PURPOSE = (("--of", "--over", "--target", "--query"), ("--top", "-k"), ("--time", "--timeout", "--time-limit"))
_OUTPUT = ("--out", "--output", "-o")


def command_meant(typed: str) -> str | None:
    """For the names that other tools give to a job."""
    return next((name for name, others in _COMMANDS.items() if typed.lower() in others.split()), None)


def advice_on(error: click.UsageError) -> str | None:
    if error.ctx is None:
        return None
    parameters = error.ctx.command.params
    flags = {flag for parameter in parameters for flag in parameter.opts}
    if isinstance(error, click.NoSuchOption):
        if error.option_name in _OUTPUT and "out" in flags:
            return "the file to write is the last argument, with no option before it"
        if error.option_name == "--cases" and flags & {"source", "steps"}:
            return "the sheet is an argument, with no option before it"
        for group in (*_SAME_PURPOSE, _OUTPUT):
            if error.option_name in group and (own := flags.intersection(group)):
                return f"here it is {min(own)}"
    elif "extra argument" in error.message:
        if "=" in error.message and "-e" in flags:
            return "each finding needs its own -e, and quotes if it holds a space"
        if "--cases" in flags and any(suffix in error.message.lower() for suffix in (".csv", ".tsv", ".xlsx")):
            return "a sheet goes after --cases"
        return "a repeatable option is written before each value, and a value with a space needs quotes"
    return None
