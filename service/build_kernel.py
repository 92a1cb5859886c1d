"""The build hook that compiles every `.pyx` under `kernel/`, beside its source, and puts the results in the wheel."""

import os
import sys
from pathlib import Path
from typing import Any

from Cython.Build import cythonize
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension

KERNEL = "service/tokenyard/kernel"
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "autotestdict": False,
}
# Unigram scores must round as the oracles' do, so no fused multiply-add. CFLAGS and CXXFLAGS add to these.
FLAGS = ["-O3", "-g0", "-std=c++17", "-ffp-contract=off"]


class KernelHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sys.byteorder != "little":
            raise RuntimeError("Tokenyard's kernel needs a little-endian processor.")
        jobs = os.cpu_count() or 1
        remove_stale_modules()
        sources, headers = [f"{KERNEL}/**/*.pyx"], [f"{KERNEL}/core"]
        kernel = Extension("*", sources, include_dirs=headers, language="c++", extra_compile_args=FLAGS)
        modules = cythonize(kernel, build_dir="build", include_path=["service"], compiler_directives=DIRECTIVES)
        distribution = Distribution({"ext_modules": modules, "package_dir": {"": "service"}})
        command = distribution.get_command_obj("build_ext")
        command.inplace, command.parallel = True, jobs
        distribution.run_command("build_ext")

        build_data.update(pure_python=False, infer_tag=True)
        if version != "editable":
            for module in modules:
                path = Path(command.get_ext_fullpath(module.name)).resolve()
                build_data["force_include"][str(path)] = "/".join([*module.name.split(".")[:-1], path.name])


def remove_stale_modules() -> None:
    """Git ignores compiled modules, so one whose source has moved would stay in a checkout and still be imported."""
    for suffix in ("so", "pyd"):
        for compiled in Path(KERNEL).rglob(f"*.{suffix}"):
            if not compiled.with_name(compiled.name.partition(".")[0] + ".pyx").exists():
                compiled.unlink()
