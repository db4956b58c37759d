"""Compile src/_crfc. The project's metadata is in pyproject.toml."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

PLATFORM = sysconfig.get_platform()
WINDOWS = PLATFORM.startswith("win")
X86 = PLATFORM.endswith(("x86_64", "amd64"))
# Free-threaded Python has no stable ABI.
ABI3 = not sysconfig.get_config_var("Py_GIL_DISABLED")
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

SOURCE = Path("src/_crfc")
HEADERS = [str(path) for kind in ("h", "pxd", "pxi") for path in SOURCE.rglob(f"*.{kind}")]


def extension(path: Path, flags: list[str]) -> Extension:
    return Extension(
        ".".join(path.relative_to("src").with_suffix("").parts),
        [str(path)],
        include_dirs=[str(SOURCE / "isa")],
        depends=HEADERS,
        extra_compile_args=COMMON_FLAGS + flags,
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if ABI3 else [],
        py_limited_api=ABI3,
    )


extensions = [extension(path, []) for path in sorted(SOURCE.glob("*.pyx"))]
extensions += [extension(SOURCE / "isa" / f"{isa}.pyx", flags) for isa, flags in ISA_FLAGS.items()]

setup(
    packages=[*find_packages(include=["crfc", "crfc.*"]), "_crfc", "_crfc.isa"],
    package_dir={"_crfc": str(SOURCE)},
    package_data={"crfc": ["py.typed"], "_crfc": ["py.typed", "*.pyi"]},
    include_package_data=False,
    ext_modules=cythonize(
        extensions,
        build_dir="build/checked" if CHECKED else "build/cython",
        include_path=["src"],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "wraparound": False,
            "initializedcheck": CHECKED,
            "cdivision": True,
            "auto_pickle": False,
            "freethreading_compatible": True,
        },
    ),
    options={
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": "cp311"} if ABI3 else {},
    },
)
