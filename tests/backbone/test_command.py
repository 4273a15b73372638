import os
import subprocess
import sys

import pytest

PROGRAM = """
import typer
from mgpvol.backbone.command import new_app, run_app
app = new_app("")
app.command()(lambda: typer.echo("ψ さ " + b"\\x82.wav".decode(errors="surrogateescape")))
run_app(app, "mgpvol")
"""


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "utf-8"])
def test_any_text_is_printed_whatever_the_encoding_of_standard_output(encoding):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], capture_output=True, env=os.environ | {"PYTHONIOENCODING": encoding}
    )
    assert (done.returncode, done.stdout.decode().strip()) == (0, "ψ さ \\udc82.wav")
