"""The mgpvol program. Commands import what they need when they run, so that --help is instant."""

from mgpvol.backbone.command import new_app, run_app
from mgpvol.cli import models, predict, research, scores

app = new_app("Learn how a singer shapes volume and pitch, and perform new scores that way.")
for command in (
    models.demo,
    models.fit,
    predict.predict,
    models.evaluate,
    models.diagnose,
    models.share,
    scores.apply,
    research.analyse,
    research.compare,
    scores.volume,
    scores.notes,
    scores.transcribe,
):
    app.command()(command)


def main() -> None:
    """Run the program."""
    run_app(app, "mgpvol")
