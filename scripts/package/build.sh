#!/usr/bin/env bash
# ./dev package: builds the wheel and the .tar.gz that run on any x86-64 Linux with glibc 2.28, into BUILD/packages.
# A commit gives the same bytes wherever it is built. A later run compiles only what has changed.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=${here%/scripts/package}
work=$(realpath -m "$1/portable")
packages=$(realpath -m "$1/packages")
openblas=$work/libgemmdock_openblas.so
platform=manylinux_2_28_x86_64
newer_toolkit=(cuda-nvcc-impl=13.0.88 cuda-nvtx-dev=13.0) # From this version on, NVTX has an open licence.
older_pythons=(3.10 3.11)

# The toolchain and the build folder are named after the versions, so that a change of one starts afresh.
versions=$(cat "$here"/{toolchain.yml,requirements.txt} - <<<"${newer_toolkit[*]} ${older_pythons[*]}" | sha256sum)
toolchain=${XDG_CACHE_HOME:-$HOME/.cache}/gemmdock-toolchain/${versions:0:12}
cmake_build=$work/${versions:0:12}
main=$toolchain/main
tool=$main/bin/x86_64-conda-linux-gnu

create_toolchain() {
  if ! command -v micromamba >/dev/null; then
    echo "dev: the packages are built with conda-forge's compilers: install micromamba, then try again" >&2
    exit 3
  fi
  local create=(micromamba create --quiet --yes --override-channels --channel conda-forge) version
  "${create[@]}" --prefix "$main" --file "$here/toolchain.yml"
  "${create[@]}" --prefix "$toolchain/newer" "${newer_toolkit[@]}"
  for version in "${older_pythons[@]}"; do "${create[@]}" --prefix "$toolchain/python$version" "python=$version"; done
  "$main/bin/python" -I -m pip install --quiet --root-user-action=ignore --requirement "$here/requirements.txt"
  # Its one purpose is to write the environment's path into every binary.
  rm "$("$tool-gcc" -print-file-name=specs)"
  "$main/bin/python" -I "$here/licenses.py" "$toolchain/licenses"
  touch "$toolchain/complete"
}

rename_openblas() {
  local original=$main/lib/python3.12/site-packages/scipy_openblas32/lib/libscipy_openblas.so
  "$tool-nm" --dynamic --defined-only --format=just-symbols "$original" |
    sed -E 's/^(scipy_)?(.*)/& gemmdock_openblas_\2/' >"$work/symbols"
  patchelf --rename-dynamic-symbols "$work/symbols" --output "$openblas" "$original"
  patchelf --set-soname "${openblas##*/}" "$openblas"
}

build_wheel() {
  local pythons=("${older_pythons[@]/#/$toolchain/python}") setting settings=()
  local defines=(
    GEMMDOCK_PORTABLE=ON "CMAKE_PREFIX_PATH=$main" "GEMMDOCK_NVCC=$main/bin/nvcc"
    "GEMMDOCK_NEWER_NVCC=$toolchain/newer/bin/nvcc" "GEMMDOCK_LICENSES=$toolchain/licenses"
    "GEMMDOCK_NVTX_INCLUDE_DIRECTORY=$toolchain/newer/targets/x86_64-linux/include"
    "GEMMDOCK_OLDER_PYTHONS=$(IFS=';' && echo "${pythons[*]/%//bin/python}")"
    "GEMMDOCK_BUNDLED_OPENBLAS=$openblas"
  )
  if command -v ccache >/dev/null; then defines+=(CMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache); fi
  for setting in "build-dir=$cmake_build" wheel.py-api=cp312 "${defines[@]/#/cmake.define.}"; do
    settings+=("--config-settings=$setting")
  done
  local flags="-ffile-prefix-map=$root=. -ffile-prefix-map=$toolchain=toolchain"
  CC=$tool-gcc CXX=$tool-g++ CFLAGS=$flags CXXFLAGS=$flags LDFLAGS='' NVCC_PREPEND_FLAGS=-ccbin=$tool-g++ \
    python -I -m pip wheel --verbose --no-build-isolation --no-deps --no-index "${settings[@]}" \
    --wheel-dir "$work/built" "$root"
}

# auditwheel refuses the platform's tag to a file that needs a newer system. The Python tag is that of the oldest module.
label_wheel() {
  auditwheel repair --plat "$platform" --only-plat --wheel-dir "$work/audited" "$work"/built/*.whl
  wheel tags --remove --python-tag "cp${older_pythons[0]/./}" "$work"/audited/*.whl >/dev/null
}

pack_tarball() {
  local name
  name=$(basename "$work"/audited/*.whl | cut -d- -f1,2)-$platform
  cmake --install "$cmake_build" --component runtime --strip --prefix "$work/tree/$name" >/dev/null
  tar --create --directory "$work/tree" --sort=name "--mtime=@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner \
    --mode=u+w,go-w,a+rX "$name" | gzip --no-name >"$work/audited/$name.tar.gz"
}

umask 022
[[ -f $toolchain/complete ]] || create_toolchain >&2
export PATH=$main/bin:$PATH SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$root" log -1 --format=%ct)}
rm -rf "$work"/{built,audited,tree}
mkdir -p "$work" "$packages"
rename_openblas
build_wheel >&2
label_wheel >&2
pack_tarball
for file in "$work"/audited/*; do
  mv "$file" "$packages"
  sha256sum "$packages/${file##*/}"
done
