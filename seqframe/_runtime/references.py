"""Handing a NamedTuple to subroutines by its address.

Numba copies a tuple into each call and variable, seven words for every array in it. For large
tuples, such as the miner's, those copies are much of what there is to compile.
"""

from typing import Any

from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates

from seqframe._runtime.machine import intrinsic


class _Reference(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target})")


@extending.register_model(_Reference)
class _Model(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: _Reference) -> None:
        target = manager.lookup(reference.target).get_value_type()
        super().__init__(manager, reference, target.as_pointer())


@templates.infer_getattr
class _FieldTypes(templates.AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return reference.target[reference.target.fields.index(name)]


@extending.lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _load_field(_: Any, builder: Any, reference: _Reference, address: Any, name: str) -> Any:
    at = reference.target.fields.index(name)
    return builder.load(cgutils.gep_inbounds(builder, address, 0, at))


@intrinsic
def by_reference(_: Any, value: Any) -> Any:
    """Stands for a NamedTuple until the kernel returns. Its fields can be read by name."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return _Reference(value)(value), generate
