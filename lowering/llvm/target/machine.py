"""Target machines, and LLVM's optimizer and code generator."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

from ad_dialect.errors import CompileError
from silad import progress
from silad.lowering.llvm.target.llvmlite import binding

Output = Literal["obj", "asm", "llvm"]
ARCHITECTURES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}


@cache
def host_features() -> str:
    return binding.get_host_cpu_features().flatten()


@dataclass(frozen=True)
class Machine:
    """Without a triple, this machine's. Without a CPU, any of that architecture."""

    triple: str | None = None
    cpu: str | None = None
    """A name that LLVM knows, or `native`."""

    @cached_property
    def full_triple(self) -> str:
        return self.triple or binding.get_process_triple()

    @cached_property
    def data_layout(self) -> str:
        return str(self.target_machine().target_data)

    @property
    def architecture(self) -> str | None:
        """`None` for one that silad does not compile for."""
        return ARCHITECTURES.get(self.full_triple.partition("-")[0])

    @property
    def is_darwin(self) -> bool:
        return any(name in self.full_triple for name in ("apple", "darwin", "macos"))

    def target_machine(self, level: int = 3) -> Any:
        if self.triple is None:
            binding.initialize_native_target()
            binding.initialize_native_asmprinter()
        else:
            binding.initialize_all_targets()
            binding.initialize_all_asmprinters()
        if self.architecture is None:
            raise CompileError(f"cannot compile for '{self.full_triple}': only x86-64 and AArch64")
        cpu, features = self.cpu or "", ""
        if cpu == "native":
            if self.architecture != HOST.architecture:
                raise CompileError(f"this machine's CPU cannot run '{self.full_triple}'")
            cpu, features = binding.get_host_cpu_name(), host_features()
        target = binding.Target.from_triple(self.full_triple)
        return target.create_target_machine(cpu, features, level, reloc="pic", codemodel="small")


HOST = Machine(cpu="native")


def generate(llvm_ir: str, target_machine: Any, output: Output) -> bytes:
    """Optimizes a module, and gives it in the form asked for."""
    progress.reach(progress.Stage.RUN_LLVM)
    context = binding.create_context()
    with binding.parse_assembly(llvm_ir, context) as module:
        module.verify()
        tuning = binding.create_pipeline_tuning_options(3)
        # SLP puts shuffles on the critical path of scalar recurrences, and is slow on long blocks.
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        builder = binding.create_pass_builder(target_machine, tuning)
        with builder, builder.getModulePassManager() as passes:
            passes.run(module, builder)
            # Closing frees nothing: in llvmlite 0.50 an empty `_dispose` hides this one.
            binding.NewPassManager._dispose(passes)
            passes.detach()
        progress.reach(progress.Stage.GENERATE)
        if output == "obj":
            return target_machine.emit_object(module)
        return (str(module) if output == "llvm" else target_machine.emit_assembly(module)).encode()
