"""The options that choose a model and its engine, for `fit` and `evaluate` alike."""

from typing import Annotated, Literal

from typer import Option

from mgpvol.cli.options import Options

Scale = Annotated[Literal["db", "linear"], Option(help="The scale of volume.")]
Targets = Annotated[
    list[str] | None,
    Option(help="volume and pitch by default, or loudness or brightness. Repeat it for several.", metavar="NAME"),
]
Sweeps = Annotated[int | None, Option(help="Sweeps in each chain, warm-up included. By default, until chains agree.")]


def model_options(
    preset: Annotated[
        Literal["default", "paper"], Option(help="The improved model, or the published one.")
    ] = "default",
    target: Targets = None,
    scale: Scale = "db",
    contexts: Annotated[int, Option(help="The paper's 3 or 7 inputs, for that preset.")] = 3,
    experts: Annotated[str | None, Option(help="A number, or auto. By default the preset's.")] = None,
    sweeps: Sweeps = None,
    chains: Annotated[int | None, Option(help="Gibbs chains; 2 by default.")] = None,
    stickiness: Annotated[float | None, Option(help="Log odds for a frame to keep its neighbour's expert.")] = None,
    engine: Annotated[Literal["gibbs", "svi"], Option(help="Gibbs sampling, or variational inference.")] = "gibbs",
    device: Annotated[str, Option(help="Where svi runs: cpu, cuda or auto.")] = "cpu",
    seed: Annotated[int, Option(help="The same seed gives the same result.")] = 0,
) -> Options:
    """The arguments of `mgpvol.fit`, less those that are left to the preset."""
    options = {name: value for name, value in locals().items() if value is not None}
    if experts is not None and experts.isdecimal():
        options["experts"] = int(experts)
    return options
