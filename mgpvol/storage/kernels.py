"""GPyTorch's own kernels as plain data, so that a model file needs no pickle."""

import inspect
from typing import Any

import gpytorch
import torch
from gpytorch.kernels import Kernel

from mgpvol.backbone.errors import InputError

TRIAL_POINTS = 5  # Enough to tell a rebuilt kernel from its original.


def describe_checked(kernel: Kernel) -> dict[str, Any]:
    """The kernel's description, unless that would rebuild another kernel."""
    description = describe(kernel)
    generator = torch.Generator().manual_seed(0)
    points = torch.rand(TRIAL_POINTS, _input_width(kernel), generator=generator, dtype=torch.float64)
    try:
        twin = rebuild(description)
        same_values = torch.allclose(twin(points).to_dense(), kernel(points).to_dense(), rtol=1e-12, atol=0)
        # Distant points hide a short lengthscale, so the parameters are compared as well.
        same = same_values and _parameter_values(twin) == _parameter_values(kernel)
    except KeyError, RuntimeError, TypeError:
        same = False
    if not same:
        raise InputError("a rebuilt kernel gives other values; use simpler kernels, with GPyTorch's own constraints")
    return description


def describe(kernel: Kernel) -> dict[str, Any]:
    """The kernel's class, its constructor's arguments, and its raw parameters with their constraints."""
    kind = type(kernel)
    if getattr(gpytorch.kernels, kind.__name__, None) is not kind:
        raise InputError(f"a model file cannot hold the code of {kind.__name__}; compose it from GPyTorch's kernels")
    arguments = {name: vars(kernel).get(name) for name in [*inspect.signature(kind).parameters, "ard_num_dims"]}
    parameters = {}
    for name, value in kernel.named_parameters(recurse=False):
        parameters[name] = {"raw": value.tolist()}
        if (constraint := kernel.constraint_for_parameter_name(name)) is not None:
            bounds = [constraint.lower_bound.tolist(), constraint.upper_bound.tolist()]
            parameters[name] |= {"constraint": type(constraint).__name__, "bounds": bounds}
    return {
        "class": kind.__name__,
        "parts": list(map(describe, _parts(kernel))),
        "arguments": {name: value for name, value in arguments.items() if isinstance(value, int | float | str)},
        "columns": None if kernel.active_dims is None else kernel.active_dims.tolist(),
        "parameters": parameters,
    }


def rebuild(description: dict[str, Any]) -> Kernel:
    """The float64 kernel that `describe` described."""
    kind = getattr(gpytorch.kernels, description["class"])
    if not issubclass(kind, Kernel):
        raise TypeError(f"{kind} is not a kernel")
    kernel = kind(*map(rebuild, description["parts"]), **description["arguments"]).double()
    kernel.active_dims = None if description["columns"] is None else torch.tensor(description["columns"])
    for name, parameter in description["parameters"].items():
        getattr(kernel, name).data = torch.tensor(parameter["raw"], dtype=torch.float64)
        if "constraint" in parameter:
            kernel.register_constraint(name, _constraint(parameter["constraint"], parameter["bounds"]))
    return kernel


def _constraint(name: str, bounds: list[Any]) -> gpytorch.constraints.Interval:
    low, high = (torch.tensor(bound, dtype=torch.float64) for bound in bounds)
    arguments = {"Positive": (), "GreaterThan": (low,), "LessThan": (high,), "Interval": (low, high)}[name]
    constraint = getattr(gpytorch.constraints, name)(*arguments)
    constraint.lower_bound, constraint.upper_bound = low, high  # The constructor rounds them to float32.
    return constraint


def _parts(kernel: Kernel) -> list[Kernel]:
    return [kernel.base_kernel] if hasattr(kernel, "base_kernel") else list(getattr(kernel, "kernels", []))


def _input_width(kernel: Kernel) -> int:
    """The fewest columns that the kernel can be called on."""
    if kernel.active_dims is not None:
        return int(kernel.active_dims.max()) + 1
    return max([kernel.ard_num_dims or 1, *map(_input_width, _parts(kernel))])


def _parameter_values(kernel: Kernel) -> dict[str, Any]:
    return {
        name: (raw if constraint is None else constraint.transform(raw)).tolist()
        for name, raw, constraint in kernel.named_parameters_and_constraints()
    }
