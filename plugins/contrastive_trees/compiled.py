"""Decorators that compile the hot loops with Numba, once, into its cache on disk.

An `entry` is a function that Python calls. A `kernel` is called only by compiled code. Left to
itself, Numba optimises each function and makes machine code of it, and then does so again as part
of every caller. Here a kernel is only translated to LLVM's language, and each entry is optimised
once with all that it calls. That halves the wait for the first answer.

Compiled code allocates nothing, and does without `:=`, which Numba sometimes fails to type.
"""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm  # type: ignore[import-untyped]
from numba.core import caching, codegen, compiler, event, registry
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin

F = TypeVar("F", bound=Callable[..., Any])
_TYPES: Any = numba.types  # Its stubs leave out some of the names.
_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_rewrites": True,  # They serve only expressions on whole arrays.
    "_nrt": False,  # Nothing is allocated, so no references need counting.
}
_UNUSED = ("with_lifting", "inline_closure_likes", "ir_legalization")
"""Numba's passes for `with`, for closures, and for releasing the references of dead variables."""


def entry(function: F) -> F:
    """Returns a compiled function for Python to call. It is cached with all its kernels."""
    dispatcher = numba.jit(pipeline_class=_EntryCompiler, **_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder can be written, not even the user's own cache.
        dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


def kernel(function: F, is_inlined: bool = False) -> F:
    """Lets compiled code call the function, and returns it unchanged.

    Every integer argument becomes an int64, so that a constant needs no version of its own. With
    `is_inlined`, LLVM must inline it into its callers. Calls must pass all arguments by position.
    """

    @cache
    def translated(argument_types: tuple[Any, ...]) -> Any:
        """Returns the function in LLVM's language, for arguments of these types."""
        target = registry.cpu_target
        flags = target.options.parse_as_flags(_Flags(), {**_OPTIONS, "forceinline": is_inlined})
        flags.no_compile = flags.no_cpython_wrapper = True
        library = _KernelLibrary(target.target_context.codegen(), function.__name__)
        contexts = target.typing_context, target.target_context
        return compiler.compile_extra(
            *contexts, function, argument_types, None, flags, {}, library, _KernelCompiler
        )

    class CallTyping(templates.AbstractTemplate):  # type: ignore[misc]
        """Tells Numba the signature of a call of the function."""

        key = function

        def generic(self, argument_types: tuple[Any, ...], _keywords: Any) -> Any:
            return translated(tuple(map(_widened, argument_types))).signature

    def emit_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Writes a call of the function, and links its code into the caller's."""
        callee = translated(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, arguments)

    templates.infer_global(function, _TYPES.Function(CallTyping))
    lower_builtin(function, _TYPES.VarArg(_TYPES.Any))(emit_call)
    return function


def inlined(function: F) -> F:
    """Makes the function a `kernel` that is always inlined into its callers."""
    return kernel(function, is_inlined=True)


@contextmanager
def announced() -> Iterator[None]:
    """Logs a warning, once, if an entry has to be compiled within the block."""
    with event.install_listener("numba:compile", _Announcer()):
        yield


@intrinsic  # type: ignore[untyped-decorator]
def _trailing_zeros(_context: Any, _word: Any) -> Any:
    """Tells Numba to count a word's trailing zeros with LLVM's own instruction."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, True))

    return numba.int64(numba.int64), emit


lowest_bit = cast(Callable[[int], int], _trailing_zeros)
"""Returns the position of the lowest set bit of a word that is not 0. For compiled code only."""


def _widened(argument_type: Any) -> Any:
    """Returns the type in which a kernel takes an argument: int64 for any integer."""
    if isinstance(argument_type, _TYPES.Integer):
        return _TYPES.int64
    return _TYPES.unliteral(argument_type)


class _Flags(compiler.Flags):  # type: ignore[misc]
    """Our compiler options, which all count as equal, as they give every operator one meaning.

    Numba looks up each operator by the options, and comparing them field by field is slow.
    """

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Flags)

    def __hash__(self) -> int:
        return 0


class _EntryLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """The LLVM module of an entry and its kernels, which is optimised in a single run."""

    def _optimize_functions(self, module: Any) -> None:
        """Overrides Numba's step for each function, to leave all optimising to the final run."""
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        # Walking trees gains nothing from these, and they make much more code.
        tuning.loop_vectorization = tuning.loop_interleaving = tuning.loop_unrolling = False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _KernelLibrary(_EntryLibrary):
    """The LLVM module of a kernel. It is only ever linked into entries, so it is left as it is."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    """Numba's usual pipeline, without the passes that our code has no use for."""

    def define_pipelines(self) -> Any:
        pipelines = super().define_pipelines()
        for pipeline in pipelines:
            pipeline.passes = [step for step in pipeline.passes if step[0].name() not in _UNUSED]
        return pipelines


class _EntryCompiler(_KernelCompiler):
    """The same pipeline, writing into an `_EntryLibrary`."""

    def compile_extra(self, function: Any) -> Any:
        self.state.flags = _Flags(self.state.flags)
        self.state.library = _EntryLibrary(self.state.targetctx.codegen(), function.__name__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # It would scan Numba's millions of small objects again and again.
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A cache that notices a change in any compiled file, and survives a full disk.

    Numba's own looks only at the entry's file, and fails the call if it cannot be saved.
    """

    def _index_key(self, *arguments: Any) -> Any:
        return super()._index_key(*arguments), _digest_of_sources()

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except (OSError, EOFError, UnpicklingError, ImportError, AttributeError):
            # A full disk has cut the index short, or it names a class of an earlier release.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(*arguments)


@cache
def _digest_of_sources() -> str:
    """Returns a hash of all files that hold kernels, or constants that those import."""
    package = Path(__file__).parent
    folders = (package / "ensemble", package / "search" / "kernels", package / "check")
    files = [Path(__file__), *(file for folder in folders for file in sorted(folder.glob("*.py")))]
    return sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


class _Announcer(event.Listener):  # type: ignore[misc]
    """Logs a warning when Numba first starts to compile."""

    has_warned = False

    def on_start(self, _: object) -> None:
        if not self.has_warned:
            self.has_warned = True
            logging.getLogger("contrastive").warning(
                "Compiling the search for ensembles. This takes some seconds, and is done once."
            )

    def on_end(self, _: object) -> None:
        pass
