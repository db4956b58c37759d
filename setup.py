"""Compile src/_crfc. The project's metadata is in pyproject.toml."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

PLATFORM = sysconfig.get_platform()
WINDOWS = PLATFORM.startswith("win")
UNIVERSAL = PLATFORM.endswith("universal2")  # macOS, with both processors in one file
X86 = UNIVERSAL or PLATFORM.endswith(("x86_64", "amd64"))
# CRFC_CHECKED=1 builds with bounds checks on every memoryview access.
CHECKED = os.environ.get("CRFC_CHECKED") == "1"

COMMON_FLAGS = ["/O2"] if WINDOWS else ["-O3", "-g0", "-fno-math-errno"]
# Every feature that these flags enable is checked by simd.h before the module is imported,
# except PREFETCHW, which any processor with AVX2 either has or ignores.
ISA_FLAGS = {"baseline": []}
if X86 and WINDOWS:
    ISA_FLAGS["avx2"] = ["/arch:AVX2"]
elif X86:
    ISA_FLAGS["avx2"] = ["-mavx2", "-mfma", "-mprfchw"]
    ISA_FLAGS["avx512"] = ["-mavx2", "-mfma", "-mprfchw", "-mavx512f"]

# Cython's support code, most of it for memoryviews, is generated once and not in every module.
SUPPORT = "_crfc._cython"
SOURCE = Path("src/_crfc")
HEADERS = [str(path) for kind in ("h", "pxd", "pxi") for path in SOURCE.rglob(f"*.{kind}")]
# An sdist made on one platform must build on the others.
HEADERS += map(str, SOURCE.glob("isa/*.pyx"))


def extension(name: str, sources: list[str], flags: list[str]) -> Extension:
    if UNIVERSAL:
        flags = [word for flag in flags for word in ("-Xarch_x86_64", flag)]
    return Extension(
        name,
        sources,
        include_dirs=[str(SOURCE / "isa")],
        depends=HEADERS,
        extra_compile_args=COMMON_FLAGS + flags,
    )


extensions = [extension(SUPPORT, [], [])]
for path in sorted({*SOURCE.rglob("*.pyx")} - {*SOURCE.glob("isa/*.pyx")}):
    extensions.append(extension(".".join(path.with_suffix("").parts[1:]), [str(path)], []))
for isa, flags in ISA_FLAGS.items():
    extensions.append(extension(f"_crfc.isa.{isa}", [str(SOURCE / f"isa/{isa}.pyx")], flags))


class BuildWithCython(build_ext):
    """Translate only when compiling, so that making the sdist or the metadata is quick."""

    def run(self) -> None:
        translated = cythonize(
            self.extensions,
            build_dir="build/checked" if CHECKED else "build/cython",
            include_path=["src"],
            shared_utility_qualified_name=SUPPORT,
            nthreads=os.process_cpu_count(),
            compiler_directives={
                "language_level": 3,
                "boundscheck": CHECKED,
                "wraparound": False,
                "initializedcheck": CHECKED,
                "cdivision": True,
                "auto_pickle": False,
                "binding": False,  # plain built-in functions, which Python calls sooner
                "freethreading_compatible": True,
            },
        )
        sources = {each.name: each.sources for each in translated}
        for each in self.extensions:
            each.sources = sources[each.name]
        super().run()


if __name__ == "__main__":  # Cython's worker processes may import this file
    setup(
        packages=[*find_packages(include=["crfc", "crfc.*"]), *find_packages("src"), "_crfc.isa"],
        package_dir={"_crfc": str(SOURCE)},
        package_data={"": ["py.typed", "*.pyi"]},
        include_package_data=False,
        ext_modules=extensions,
        cmdclass={"build_ext": BuildWithCython},
        options={"build_ext": {"parallel": os.process_cpu_count()}},
    )
