"""Compiles the Cython kernels and installs `lexicon/` as data inside the package."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_namespace_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

# tests/fuzzing/run.py sets IME_SANITIZE.
SANITIZER_FLAGS = ["-fsanitize=address,undefined"] if os.environ.get("IME_SANITIZE") else []
# No -march: kernels that use vector instructions choose them at run time.
COMPILER_FLAGS = [
    "-std=c++17",
    *(["-O1", "-g1", "-fno-wrapv", *SANITIZER_FLAGS] if SANITIZER_FLAGS else ["-O3", "-g0"]),
    "-fno-math-errno",
    "-fno-trapping-math",
    "-ffp-contract=off",
]
CYTHON_DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
    # These two omit generated code that nothing uses.
    "binding": False,
    "autotestdict": False,
}
# Cython generates its support code for memoryviews and functions into this module. Otherwise every
# kernel compiles its own copy, which is larger than most kernels.
SHARED_UTILITY_MODULE = "ime_ext.core._shared_utility"
PRECOMPILED_HEADER = "ime_ext/core/precompiled.h"
EDITABLE_BUILD_DIRECTORY = "build/editable"


def make_extension(source_path: Path) -> Extension:
    return Extension(
        ".".join(source_path.with_suffix("").parts),
        [str(source_path)],
        # Cython 3.3 raises TypeError if the shared utility module has a `language`.
        language="c++" if source_path.suffix == ".pyx" else None,
        include_dirs=["."],
        extra_link_args=SANITIZER_FLAGS,
    )


def list_extensions() -> list[Extension]:
    """Return the shared utility module, and an extension per `.pyx` file under `ime_ext/`."""
    shared_source_path = Path(*SHARED_UTILITY_MODULE.split(".")).with_suffix(".cpp")
    return [*map(make_extension, [shared_source_path, *sorted(Path("ime_ext").rglob("*.pyx"))])]


def add_included_headers(declared_headers: list[str]) -> list[str]:
    """Return `declared_headers` and the project's headers that they include, transitively."""
    headers = list(declared_headers)
    for header in headers:
        included = re.findall(r'#include "(.+)"', Path(header).read_text(encoding="utf-8"))
        headers += set(included) - set(headers)
    return headers


class BuildKernels(build_ext):
    """Translates and compiles the kernels whose sources have changed, on every core."""

    def run(self) -> None:
        self.parallel = self.parallel or os.process_cpu_count()
        default_directory = self.build_lib
        if self.editable_mode:  # the default is temporary, so nothing would ever be up to date
            self.build_lib = EDITABLE_BUILD_DIRECTORY
        super().run()
        self.build_lib = default_directory

    def translate_extensions(self) -> None:
        """Replace each extension's Cython source with C++."""
        translations = cythonize(
            list_extensions(),
            build_dir="build/cython",
            nthreads=self.parallel,
            compiler_directives=CYTHON_DIRECTIVES,
            shared_utility_qualified_name=SHARED_UTILITY_MODULE,
        )
        for translation in translations:
            extension = self.ext_map[translation.name]
            extension.sources = translation.sources
            extension.depends = ["setup.py", *add_included_headers(translation.depends)]

    def build_extensions(self) -> None:
        with ThreadPoolExecutor(1) as executor:
            precompilation = executor.submit(self.precompile_header)
            self.translate_extensions()
        for extension in self.extensions:
            extension.extra_compile_args = COMPILER_FLAGS + precompilation.result()
        # Largest first, so that no core is left with a long job at the end.
        self.extensions.sort(key=lambda extension: -Path(extension.sources[0]).stat().st_size)
        super().build_extensions()

    def precompile_header(self) -> list[str]:
        """Precompile PRECOMPILED_HEADER, and return the flags that make GCC or Clang use it."""
        source_path = Path(self.build_temp, "precompiled.cpp")
        source_path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PRECOMPILED_HEADER, source_path)  # setuptools compiles no .h file
        try:
            [output_path] = self.compiler.compile(
                [str(source_path)],
                output_dir=self.build_temp,
                extra_preargs=["-x", "c++-header"],
                extra_postargs=COMPILER_FLAGS,
            )
        except CompileError:  # Clang cannot precompile for a universal2 build's two architectures
            return []
        Path(output_path).replace(f"{source_path}.gch")
        return ["-include", str(source_path)]


if __name__ == "__main__":  # Cython's worker processes may import this file
    setup(
        packages=[
            *find_namespace_packages(include=["ime", "ime.*", "ime_ext", "ime_ext.*"]),
            "ime.lexicon",
        ],
        package_dir={"ime.lexicon": "lexicon"},
        package_data={
            "": ["py.typed", "*.pyi"],
            "ime": ["locale/*/LC_MESSAGES/*.mo"],
            "ime.frontends.desktop.fcitx5": ["*.cpp", "*.h"],
            "ime.frontends.plugins": ["emacs/*.el", "vim/**/*", "vscode/*"],
            "ime.lexicon": ["*.bin", "*.weights", "*.toml", "*.tsv", "*.md", "LICENSE*"],
        },
        ext_modules=list_extensions(),
        cmdclass={"build_ext": BuildKernels},
    )
