#!/usr/bin/env bash
# Builds fastact another way, or runs it on another CPU, and tests it. docs/building.md lists the
# checks and the Debian packages that each needs. Further arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
check=${1:?"name a check: clang, serial, sanitizers, old-cpus, aarch64 or wheel"}
shift
work=$(mktemp -d)
chmod a+x "$work"  # apt downloads as another user
trap 'rm -rf "$work"' EXIT
# What the suite needs, apart from the optional libraries.
read -ra TEST_NEEDS < <(python -c 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["tool"]["cibuildwheel"]["test-requires"])' < pyproject.toml)

# From an sdist, so that no object file of another compiler is reused.
build_wheel() {
    python -m build --no-isolation --outdir "$work/dist" . > "$work/build.log" 2>&1 ||
        { cat "$work/build.log"; exit 1; }
}

build_and_use() {
    build_wheel
    python -m zipfile --extract "$work"/dist/*.whl "$work/site"
    export PYTHONPATH=$work/site
}

expect() {
    "$1" -P -c "import fastact, sys; info = fastact.info(); print(info); sys.exit(not ($2))"
}

# A stand-in for the interpreter, which names itself so that subprocesses are emulated too.
emulate() {
    printf '#!/bin/sh\nexec %s -0 "$0" %s "$@"\n' "$1" "$2" > "$work/python"
    chmod +x "$work/python"
}

clang() {
    CC=clang CXX=clang++ build_and_use
    expect python "info['openmp']"
    pytest -n auto "$@"
}

serial() {
    # Like Apple's clang, this compiler refuses -fopenmp.
    printf '#!/bin/sh\ncase "$*" in *-fopenmp*) exit 1;; esac\nexec %s "$@"\n' "${CXX:-c++}" \
        > "$work/c++"
    chmod +x "$work/c++"
    CC=$work/c++ CXX=$work/c++ build_and_use
    grep "has no OpenMP" "$work/build.log"
    expect python "not info['openmp']"
    pytest -n auto "$@"
}

sanitizers() {
    local flags="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-wrapv"
    CC="clang $flags" CXX="clang++ $flags" LDFLAGS=-shared-libasan build_and_use
    grep -l __asan_report "$work"/site/fastact/_kernels/item_baseline_float32.*.so
    # Python itself frees little at exit; test_memory.py looks for leaks.
    LD_PRELOAD=$(command clang -print-file-name="libclang_rt.asan-$(uname -m).so") \
        ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc pytest -n auto "$@"
}

old-cpus() {
    unset OPENBLAS_CORETYPE
    PYTHONPATH=$(python -P -c "import sys; print(*sys.path, sep=':')")
    export PYTHONPATH
    for pair in Nehalem:baseline Haswell:avx2; do
        emulate "qemu-x86_64 -cpu ${pair%:*},check=off" "$(python -c 'import sys; print(sys.executable)')"
        expect "$work/python" "info['isa'] == info['available_isas'][-1] == '${pair#*:}'"
        "$work/python" -P -m pytest -n auto tests/test_known_faults.py \
            tests/test_arrays.py::test_bits_do_not_depend_on_the_{position,alignment} "$@"
    done
}

aarch64() {
    local root=$work/root apt
    mkdir -p "$work/apt/lists/partial" "$work/apt/archives/partial"
    touch "$work/apt/status"
    # Downloads only, with a database of its own: the system's packages stay as they are.
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
         -o "Dir::State=$work/apt" -o "Dir::State::status=$work/apt/status" -o "Dir::Cache=$work/apt")
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends \
        python3 libpython3-dev libgomp1 libstdc++6
    for package in "$work"/apt/archives/*.deb; do dpkg -x "$package" "$root"; done
    local version
    version=$(readlink "$root/usr/bin/python3")
    pip install --quiet --target "$root/usr/lib/python3/dist-packages" --only-binary :all: \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        --python-version "${version#python}" numpy "${TEST_NEEDS[@]}"

    local headers="-I$root/usr/include/$version -idirafter $root/usr/include"
    CC="aarch64-linux-gnu-gcc $headers" CXX="aarch64-linux-gnu-g++ $headers" \
        _PYTHON_HOST_PLATFORM=linux-aarch64 build_and_use
    emulate "qemu-aarch64 -cpu cortex-a72 -L $root -E PYTHONHOME=$root/usr" "$root/usr/bin/$version"
    expect "$work/python" "info['available_isas'] == ['baseline'] and info['openmp']"
    "$work/python" -P -m pytest -n auto "$@"
}

# The repaired wheel on each Python in $PYTHONS: first with nothing but NumPy, then with the suite.
wheel() {
    build_wheel
    auditwheel repair --wheel-dir wheelhouse "$work"/dist/*.whl
    local pythons numpy=numpy==1.26.0
    read -ra pythons <<< "${PYTHONS:-python}"
    for python in "${pythons[0]}" "${pythons[@]}"; do
        "$python" -m venv --clear "$work/venv"
        "$work/venv/bin/pip" install --quiet "$numpy" wheelhouse/*.whl
        expect "$work/venv/bin/python" "info['openmp'] and fastact.softmax([0, 0])[0] == 0.5"
        "$work/venv/bin/pip" install --quiet "$numpy" "${TEST_NEEDS[@]}"
        "$work/venv/bin/python" -c "import numpy, sys; print(sys.version, 'NumPy', numpy.__version__)"
        "$work/venv/bin/pytest" -n auto "$@"
        numpy=numpy  # the oldest that is declared runs once, on the first Python
    done
}

"$check" "$@"
