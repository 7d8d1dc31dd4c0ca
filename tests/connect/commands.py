"""Run commands in this process, which spares each the imports."""

from click.testing import CliRunner

from faust_sketch.cli import main


def command(*arguments, env=None, stdin=None):
    return CliRunner().invoke(main, list(map(str, arguments)), stdin, env, catch_exceptions=False)


def on(job, *words, stdin=None):
    """Put the job's pipeline and broker after the command's name, and before its options."""
    name, options = words[0].split(), words[1:]
    return command(*name, job.write(), "--broker", job.client.broker, *options, stdin=stdin)


def lines(result, level):
    return [line for line in result.stdout.splitlines() if line.startswith(level)]
