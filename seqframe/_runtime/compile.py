"""The decorators that turn a Python loop into machine code.

Kernels release the GIL and are serial; `threads` runs them side by side. A computed index never
counts from the end of an array, which saves a comparison on each access and lets a bounds check
catch a negative one. A literal index such as `offsets[-1]` still does.
"""

import gc
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, compiler, compiler_machinery, ir, typed_passes, types

from seqframe._runtime.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# These serve parts of Python that kernels do not use, and would take a fifth of the compile time.
_UNUSED_PASSES = {
    *("WithLifting", "InlineClosureLikes", "MakeFunctionToJitFunction", "InlineInlinables"),
    *("RewriteSemanticConstants", "RewriteDynamicRaises", "NopythonRewrites"),
    *("FindLiterallyCalls", "LiteralUnroll", "LiteralPropagationSubPipelinePass"),
    *("InlineOverloads", "NoPythonSupportedFeatureValidation", "DumpParforDiagnostics"),
}


def kernel(function: Function) -> Function:
    """A loop that works only on the arrays it is handed, and so counts no references."""
    return _compiled(function)


def subroutine(function: Function) -> Function:
    """A part of a kernel that Python never calls, which makes it quicker to compile."""
    return _compiled(function, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """A subroutine that is copied into each caller."""
    return _compiled(function, no_cpython_wrapper=True, forceinline=True)


def _compiled(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(
        nogil=True,
        _nrt=False,
        error_model="numpy",
        no_cfunc_wrapper=True,
        pipeline_class=_Compiler,
        **options,
    )(function)
    if options.get("no_cpython_wrapper"):
        # Without its wrapper, a call from Python would crash the process instead of raising.
        dispatcher._compile_for_args = _refuse_python_call
        typed_call = dispatcher.get_call_template
        dispatcher.get_call_template = lambda given, named: typed_call(_general(given), named)
    else:
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def _refuse_python_call(*_: object) -> None:
    raise TypeError("Only kernels can call a subroutine.")


def _general(kinds: tuple[Any, ...]) -> tuple[Any, ...]:
    """Numba would compile a subroutine again for each constant and each width of integer."""
    return tuple(types.int64 if kind == types.int32 else types.unliteral(kind) for kind in kinds)


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(part) for part in index])
    return types.uintp if isinstance(index, types.Integer) else index


class _UnsignedIndexes(compiler_machinery.FunctionPass):  # type: ignore[misc]
    _name = "seqframe_unsigned_indexes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, call in list(state.calltypes.items()):
            indexes = isinstance(node, ir.SetItem) or getattr(node, "op", None) == "getitem"
            if indexes and isinstance(call.args[0], types.Array):
                array, index, *value = call.args
                del state.calltypes[node]
                state.calltypes[node] = call.replace(args=(array, _unsigned(index), *value))
        return True


compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)(_UnsignedIndexes)


class _Fragment(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A subroutine's code, which is only ever linked into kernels and optimised there."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _Compiler(compiler.CompilerBase):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        """Without garbage collection, which would take a fifth of the time."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()

    def define_pipelines(self) -> list[Any]:
        if self.state.flags.no_cpython_wrapper:
            self.state.library = _Fragment(
                self.state.targetctx.codegen(), self.state.func_id.func_qualname
            )
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UnsignedIndexes, typed_passes.InlineOverloads)
        passes.passes = [each for each in passes.passes if each[0].__name__ not in _UNUSED_PASSES]
        passes.finalize()
        return [passes]
