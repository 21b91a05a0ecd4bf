"""numba's compiler, without the work that our kernels do not need, which is most of a first start."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
from llvmlite.binding import llvm_version_info
from numba.core import codegen, compiler, types

from .dispatch import with_sound_dispatch

# Sums may be reordered, which lets loops vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
}


def compile_kernel(function: Callable[..., Any]) -> Any:
    kernel = numba.njit(**_OPTIONS, pipeline_class=_KernelCompiler, _nrt=_allocates(function))(function)
    return with_sound_dispatch(kernel)


def compile_helper(function: Callable[..., Any]) -> Any:
    """Once for each type of its arguments, and not for each constant that it is called with."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": _allocates(function)}
    helper = numba.njit(**_OPTIONS, pipeline_class=_HelperCompiler, **options)(function)
    template = helper.get_call_template
    helper.get_call_template = lambda arguments, named: template(tuple(map(types.unliteral, arguments)), named)
    return helper


def _allocates(function: Callable[..., Any]) -> bool:
    """What makes no array need not count references, which is slow to compile and to run."""
    return not {"copy", "empty", "eye", "full", "ones", "zeros"}.isdisjoint(function.__code__.co_names)


class _KernelLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """They are optimised once they are linked."""
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        if llvm_version_info < (15,):  # These vectorise a loop only if an earlier round has simplified it.
            self._codegen._module_pass_manager(opt=2, loop_vectorize=False, slp_vectorize=False).run(self._final_module)
        super()._optimize_final_module()


class _HelperLibrary(_KernelLibrary):
    """A helper becomes machine code only as part of a kernel."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _KernelCompiler(compiler.Compiler):
    library = _KernelLibrary

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _HelperCompiler(_KernelCompiler):
    library = _HelperLibrary

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.flags.no_compile = True
        compiled = super().compile_extra(function)
        if self.state.targetctx.data_model_manager[compiled.signature.return_type].contains_nrt_meminfo():
            raise TypeError(f"{function.__name__} must not return an array, whose references its caller may not count")
        key = object().__sizeof__  # numba files each version of a function under a built-in one, and never calls it.
        self.state.targetctx.insert_user_function(key, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=key)
