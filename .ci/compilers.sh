# shellcheck shell=bash source-path=SCRIPTDIR
# Compiles each program that the simulator ran for AMD and Intel GPUs, which CI does not have.
. .ci/common.sh

compile() {
    set -euo pipefail
    source=$1
    for gpu in gfx90a gfx1100; do
        clang-15 -x cl -cl-std=CL1.2 -target amdgcn-amd-amdhsa -mcpu=$gpu -O3 -S -o "$source.$gpu.s" "$source" \
            --rocm-device-lib-path="$amd_libraries"
        awk -v where="$source on $gpu" '
            $1 == ".name:" { kernel = $2 }
            $1 == ".vgpr_spill_count:" && $2 > 0 { print where ": " kernel " spills " $2 " registers"; bad = 1 }
            END { exit bad }' "$source.$gpu.s"
    done
    ocloc compile -q -device dg2 -options -cl-std=CL1.2 -file "$source" -out_dir "$source.dg2"
}
export -f compile
amd_libraries=$(dirname "$(dpkg -L rocm-device-libs | grep /opencl.bc)")
export amd_libraries

sources=("$programs"/*.cl)
printf '%s\0' "${sources[@]}" | xargs -0 -n 1 -P "$(nproc)" bash -c 'compile "$@"' compile
echo "${#sources[@]} programs compile for gfx90a, gfx1100 and dg2"
