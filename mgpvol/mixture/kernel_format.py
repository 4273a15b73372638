"""GPyTorch's own kernels as plain data, so that a model file needs no pickle."""

import inspect
from typing import Any

import gpytorch
import torch
from gpytorch.kernels import Kernel

from mgpvol.backbone.errors import InputError


def describe(kernel: Kernel) -> dict[str, Any]:
    """The kernel's class, its constructor's arguments, and its raw parameters with their constraints."""
    kind = type(kernel)
    if getattr(gpytorch.kernels, kind.__name__, None) is not kind:
        raise InputError(f"a model file cannot hold the code of {kind.__name__}; compose it from GPyTorch's kernels")
    names = [*inspect.signature(kind).parameters, "ard_num_dims"]
    arguments = {name: value for name in names if isinstance(value := vars(kernel).get(name), int | float | str)}
    columns = None if kernel.active_dims is None else kernel.active_dims.tolist()
    parts = [kernel.base_kernel] if hasattr(kernel, "base_kernel") else getattr(kernel, "kernels", [])
    parameters = {}
    for name, value in kernel.named_parameters(recurse=False):
        parameters[name] = {"raw": value.tolist()}
        if (constraint := kernel.constraint_for_parameter_name(name)) is not None:
            bounds = [constraint.lower_bound.tolist(), constraint.upper_bound.tolist()]
            parameters[name] |= {"constraint": type(constraint).__name__, "bounds": bounds}
    return {
        "class": kind.__name__,
        "parts": list(map(describe, parts)),
        "arguments": arguments,
        "columns": columns,
        "parameters": parameters,
    }


def rebuild(description: dict[str, Any]) -> Kernel:
    kind = getattr(gpytorch.kernels, description["class"])
    if not issubclass(kind, Kernel):
        raise TypeError(f"{kind} is not a kernel")
    kernel = kind(*map(rebuild, description["parts"]), **description["arguments"]).double()
    kernel.active_dims = None if description["columns"] is None else torch.tensor(description["columns"])
    for name, parameter in description["parameters"].items():
        getattr(kernel, name).data = torch.tensor(parameter["raw"], dtype=torch.float64)
        if "constraint" in parameter:
            low, high = (torch.tensor(bound, dtype=torch.float64) for bound in parameter["bounds"])
            bounds = {"Positive": (), "GreaterThan": (low,), "LessThan": (high,), "Interval": (low, high)}
            constraint = getattr(gpytorch.constraints, parameter["constraint"])(*bounds[parameter["constraint"]])
            constraint.lower_bound, constraint.upper_bound = low, high  # The constructor rounds them to float32.
            kernel.register_constraint(name, constraint)
    return kernel
