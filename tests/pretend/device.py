"""A torch device whose tensors hold real CPU numbers, and which is as strict as CUDA.

Importing this changes torch for good, and rests on an experimental API of the pinned version, so
only a subprocess may do it. It says nothing of CUDA's kernels, memory or speed.
"""

from collections import Counter

import torch
from torch.utils import backend_registration
from torch.utils._mode_utils import no_dispatch

aten = torch.ops.aten
CPU = torch.device("cpu")
MIXED = "Expected all tensors to be on the same device"
COPIES = {aten.copy_.default, aten._to_copy.default}
INDEXING = {
    aten.index.Tensor,
    aten.index_put.default,
    aten.index_put_.default,
    aten._index_put_impl_.default,
}
events = Counter()  # "waits" for the device, and "RNN backward in eval mode", which cuDNN refuses


class _Backend(backend_registration._DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.float16, torch.bfloat16]


backend_registration._setup_privateuseone_for_python_backend("pretend", _Backend())
torch.autograd.set_multithreading_enabled(False)
DEVICE = torch.device("pretend", 0)


class Pretend(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, numbers):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls,
            numbers.shape,
            strides=numbers.stride(),
            storage_offset=numbers.storage_offset(),
            dtype=numbers.dtype,
            device=DEVICE,
        )
        tensor.numbers = numbers
        return tensor

    def __repr__(self):
        return f"Pretend({self.numbers!r})"

    def __format__(self, spec):
        return format(self.detach().cpu(), spec)

    def tolist(self):
        return self.detach().cpu().tolist()

    def __deepcopy__(self, memo):
        copy = self.detach().clone().requires_grad_(self.requires_grad)
        copy._is_param = getattr(self, "_is_param", False)
        return memo.setdefault(id(self), copy)

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if op is aten._pack_padded_sequence.default:
            return _pack(*args)
        if op not in COPIES:
            _refuse_a_mix(op, args, kwargs)
        leaving = kwargs.get("device") == CPU
        if "device" in kwargs:
            kwargs["device"] = CPU
        if leaving or _waits(op, args):
            events["waits"] += 1
        given = {id(_numbers(t)): t for t in tree_leaves((args, kwargs)) if torch.is_tensor(t)}
        result = op(*tree_map(_numbers, args), **tree_map(_numbers, kwargs))

        def on_device(value):
            if not torch.is_tensor(value):
                return value
            if op._schema.is_mutable and id(value) in given:
                return _reshaped_as(given[id(value)], value)
            return Pretend(value)

        return result if leaving else tree_map(on_device, result)


# These run several times for every operation, so they are plainer and quicker than torch's own.
def tree_leaves(tree):
    leaves = []
    tree_map(leaves.append, tree)
    return leaves


def tree_map(change, tree):
    if isinstance(tree, (tuple, list)):
        branches = [tree_map(change, branch) for branch in tree]
        return branches if isinstance(tree, list) else tuple(branches)
    if isinstance(tree, dict):
        return {key: tree_map(change, branch) for key, branch in tree.items()}
    return change(tree)


def _numbers(value):
    return value.numbers if isinstance(value, Pretend) else value


def _on_cpu(value):
    return torch.is_tensor(value) and not isinstance(value, Pretend)


def _refuse_a_mix(op, args, kwargs):
    """As on CUDA, a CPU scalar may join in, and CPU indices may pick from a device's tensor."""
    checked = args[2:] if op in INDEXING and isinstance(args[0], Pretend) else (args, kwargs)
    for value in tree_leaves(checked):
        if isinstance(value, torch.Generator) or (_on_cpu(value) and value.dim()):
            raise RuntimeError(f"{MIXED}, in {op}")
    if op._schema.is_mutable and _on_cpu(args[0]):
        raise RuntimeError(f"{MIXED}, in {op}")


def _waits(op, args):
    """Whether the result, or its shape, depends on numbers that only the device has."""
    if op in INDEXING:
        return any(isinstance(index, Pretend) and index.dtype == torch.bool for index in args[1])
    return op in (aten._local_scalar_dense.default, aten.nonzero.default)


def _pack(padded, lengths, *options):
    if isinstance(lengths, Pretend):
        raise RuntimeError("'lengths' should be a 1D CPU int64 tensor")
    data, sizes = aten._pack_padded_sequence.default(padded.numbers, lengths, *options)
    return Pretend(data), sizes


def _reshaped_as(tensor, numbers):
    """An operation in place, such as `squeeze_`, may have changed the shape under the wrapper."""
    if (tensor.shape, tensor.stride()) != (numbers.shape, numbers.stride()):
        with no_dispatch():
            before = torch._C._meta_in_tls_dispatch_include()
            torch._C._set_meta_in_tls_dispatch_include(True)
            try:
                tensor.as_strided_(numbers.shape, numbers.stride(), numbers.storage_offset())
            finally:
                torch._C._set_meta_in_tls_dispatch_include(before)
    return tensor


def _factory(op):
    return lambda *args, **kwargs: Pretend(op(*args, **kwargs | {"device": CPU}))


def _copy_from(source, target, non_blocking=False):
    """`torch.tensor(..., device=...)` comes here, and not to `__torch_dispatch__`."""
    _numbers(target).copy_(_numbers(source))
    return target


def _recurrent(op, packed):
    """A device's fused RNN cells have no CPU kernel, so go to the CPU and back, differentiably."""

    def run(data, *args):
        sizes, (state, weights, *options) = (args[:1], args[1:]) if packed else ((), args)
        if any(map(_on_cpu, tree_leaves((data, state, weights)))):
            raise RuntimeError(f"{MIXED}, in {op}")
        waits = events["waits"]
        data, state, weights = tree_map(lambda tensor: tensor.cpu(), (data, state, weights))
        events["waits"] = waits
        outputs = [tensor.to(DEVICE) for tensor in op(data, *sizes, state, weights, *options)]
        training = options[3]
        for tensor in outputs:
            if tensor.requires_grad and not training:  # to raise inside backward would end Python
                tensor.register_hook(lambda _: events.update(["RNN backward in eval mode"]))
        return tuple(outputs)

    return run


def _apply_by_swapping(self, *args, _apply=torch.nn.Module._apply, **kwargs):
    """Or `Module.to` would untie tied weights. Left on for good, it breaks `load_state_dict`."""
    before = torch.__future__.get_swap_module_params_on_conversion()
    torch.__future__.set_swap_module_params_on_conversion(True)
    try:
        return _apply(self, *args, **kwargs)
    finally:
        torch.__future__.set_swap_module_params_on_conversion(before)


torch.nn.Module._apply = _apply_by_swapping
_library = torch.library.Library("aten", "IMPL")
for _op in (
    aten.empty.memory_format,
    aten.empty_strided.default,
    aten.arange.default,
    aten.arange.start,
    aten.arange.start_step,
    aten.eye.default,
):
    _library.impl(_op, _factory(_op), "PrivateUse1")
_library.impl("_copy_from", _copy_from, "PrivateUse1")
for _op in (aten.lstm, aten.gru):
    _library.impl(_op.data, _recurrent(_op.data, packed=True), "AutogradPrivateUse1")
    _library.impl(_op.input, _recurrent(_op.input, packed=False), "AutogradPrivateUse1")
