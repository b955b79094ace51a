"""A faked accelerator. Its tensors hold CPU tensors, refuse to mix with them, and count the host's waits.

Import it in a process of its own, before anything else uses torch.
"""

from collections import Counter

import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME, counts, aten = "fake", Counter(), torch.ops.aten
_setup_privateuseone_for_python_backend(NAME)
torch.accelerator.empty_cache = lambda: None  # it has no allocator
torch.Tensor.pin_memory = lambda tensor: tensor
torch.fake.get_amp_supported_dtype = lambda: [torch.bfloat16]
DEVICE = torch.device(NAME, 0)
_TAKE_HOST_TENSORS = {aten.copy_, aten.index, aten.index_put_, aten.index_put, aten._index_put_impl_}
_COMPOSITE = {aten.to, aten.item, aten.is_nonzero, aten.type_as}
_WAIT = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal, aten._unique2}


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        return torch.Tensor._make_wrapper_subclass(cls, held.shape, device=DEVICE, **layout)

    def __init__(self, held):
        self.held = held

    def __repr__(self):
        return f"Remote({self.held})"

    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(inner, context, size, stride):
        return Remote(inner["held"])

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        kwargs, kind = dict(kwargs or {}), operation.overloadpacket
        # In inference mode, calls such as `to` and `item` arrive whole.
        if kind in _COMPOSITE and (whole := operation.decompose(*args, **kwargs)) is not NotImplemented:
            return whole
        tensors = [one for one in tree_leaves([args, kwargs]) if isinstance(one, torch.Tensor)]
        mixed = any(not isinstance(one, Remote) and one.dim() for one in tensors)
        if mixed and (
            kind not in _TAKE_HOST_TENSORS or (kind != aten.copy_ and not isinstance(args[0], Remote))
        ):
            raise RuntimeError(f"{operation} got tensors of two devices")
        leaves = kwargs.get("device") == torch.device("cpu") or (
            kind == aten.copy_ and not isinstance(args[0], Remote)
        )
        masked = kind in _TAKE_HOST_TENSORS and any(
            isinstance(one, Remote) and one.dtype == torch.bool for one in tensors[1:]
        )
        counts["waits"] += bool(
            kind in _WAIT
            or (leaves and kind in (aten._to_copy, aten.copy_))
            or (masked and kind == aten.index)
        )
        counts["operations"] += 1
        if "device" in kwargs:
            kwargs["device"] = torch.device("cpu")
        plain = tree_map(lambda one: one.held if isinstance(one, Remote) else one, (args, kwargs))
        result = operation(*plain[0], **plain[1])
        if leaves:
            return result
        if (
            kind.__name__.endswith("_")
            and operation._schema.is_mutable
            and isinstance(args[0], Remote)
            and args[0].shape == args[0].held.shape
        ):
            return args[0]
        with torch.inference_mode(
            args[0].is_inference() if operation.is_view else torch.is_inference_mode_enabled()
        ):
            wrapped = tree_map(lambda one: Remote(one) if isinstance(one, torch.Tensor) else one, result)
        return return_and_correct_aliasing(operation, args, kwargs, wrapped)


def _create(operation, *args, **kwargs):
    """Whatever makes a tensor on the device out of nothing."""
    if any(isinstance(one, Remote) for one in tree_leaves([args, kwargs])):
        return Remote.__torch_dispatch__(operation, (), args, kwargs)
    return Remote(operation(*args, **kwargs | {"device": torch.device("cpu")}))


def _copy(target, source, non_blocking=False):
    target.held.copy_(getattr(source, "held", source))
    return target


_library, _fallbacks = torch.library.Library("aten", "IMPL"), torch.library.Library("_", "IMPL")
_fallbacks.fallback(_create, "PrivateUse1")
_library.impl("copy_", _copy, "PrivateUse1")
for _name in ("arange", "arange.start", "arange.start_step"):
    _overload = getattr(aten.arange, _name.partition(".")[2] or "default")
    _library.impl(
        _name, lambda *args, made=_overload, **kwargs: _create(made, *args, **kwargs), "PrivateUse1"
    )
