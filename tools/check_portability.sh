#!/usr/bin/env bash
# Builds fastact another way, or runs it on another CPU, and tests it. docs/building.md lists the
# checks and the Debian packages that each needs. Further arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
check=${1:?"name a check: clang, serial, sanitizers, old-cpus, aarch64, wheel, free-threaded or windows"}
shift
work=$(mktemp -d)
chmod a+x "$work"  # apt downloads as another user
trap 'rm -rf "$work"' EXIT
# What the suite needs, apart from the optional libraries.
read -ra TEST_NEEDS < <(python -c 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["tool"]["cibuildwheel"]["test-requires"])' < pyproject.toml)

# From an sdist, so that no object file of another compiler is reused.
build_wheel() {
    "${BUILDER:-python}" -m build --no-isolation --outdir "$work/dist" . > "$work/build.log" 2>&1 ||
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
    # Clang's way to have the last word on flags. The checks make -O2 very slow to compile.
    CCC_OVERRIDE_OPTIONS="# +-O1 +-fsanitize-address-outline-instrumentation" \
        CC="clang $flags" CXX="clang++ $flags" LDFLAGS=-shared-libasan build_and_use
    grep -l __asan_report "$work"/site/fastact/_kernels/item_*_float32.*.so
    # Python itself frees little at exit; test_memory.py looks for leaks.
    LD_PRELOAD=$(command clang -print-file-name="libclang_rt.asan-$(uname -m).so") \
        ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc \
        pytest -n auto "$@"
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
    pip install --quiet --no-compile --target "$root/usr/lib/python3/dist-packages" --only-binary :all: \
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

free-threaded() {
    micromamba create --quiet --yes --prefix "$work/env" -c conda-forge python-freethreading pip
    local python=$work/env/bin/python
    "$python" -m pip install --quiet build Cython setuptools numpy "${TEST_NEEDS[@]}"
    BUILDER=$python build_and_use
    expect "$python" "info['openmp'] and not sys._is_gil_enabled()"
    "$python" -P -m pytest -n auto "$@"
}

install_for_windows() {
    pip install --quiet --no-compile --platform win_amd64 --python-version 3.11 \
        --only-binary :all: --target "$@"
}

windows() {
    local root=$work/root
    micromamba create --quiet --yes --prefix "$root" --platform win-64 -c conda-forge python=3.11
    # Cython reads the declarations of this system's NumPy, so the headers must be of its version.
    install_for_windows "$work/newest" "$(pip list --format freeze | grep ^numpy==)" colorama "${TEST_NEEDS[@]}"
    install_for_windows "$work/oldest" numpy==1.26.0 colorama "${TEST_NEEDS[@]}"

    local compiler="x86_64-w64-mingw32-g++-posix -I$root/include -I$work/newest/numpy/_core/include"
    CC=$compiler CXX=$compiler LDSHARED="$compiler -shared" LDCXXSHARED="$compiler -shared" \
        LDFLAGS=-L$root/libs _PYTHON_HOST_PLATFORM=win-amd64 build_wheel
    python -m zipfile --extract "$work"/dist/*.whl "$root/Lib/site-packages"

    # NumPy 2 needs more of the C runtime than Wine's own has.
    export WINEPREFIX=$work/wine WINEDEBUG=-all WINEDLLOVERRIDES=ucrtbase=n,b PYTHONPATH=
    export WINEPATH=Z:$root/Library/bin
    # Under Wine, Python starts only if its streams are pipes or a terminal.
    windows_python() { true | wine "$root/python.exe" "$@" 2>&1 | cat; }
    for libraries in newest oldest; do
        echo "Z:$work/$libraries" > "$root/Lib/site-packages/libraries.pth"
        expect windows_python "info['openmp'] and sys.platform == 'win32'"
        windows_python -P -m pytest "$@"
    done
    wineserver --wait
}

"$check" "$@"
