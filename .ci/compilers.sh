# shellcheck shell=bash source-path=SCRIPTDIR
# Compiles each program that the simulator ran for AMD and Intel GPUs, which CI does not have.
. .ci/common.sh

compile() {
    set -euo pipefail
    source=$1
    # Without the built-in functions' bodies, every call would spill. Debian's libraries predate gfx1100,
    # so they are named one by one, and told that it is its predecessor.
    for target in gfx90a,90a,on gfx1100,1030,off; do
        IFS=, read -r gpu version wave64 <<<"$target"
        link=()
        for library in opencl ocml ockl oclc_{{daz_opt,unsafe_math,finite_only,correctly_rounded_sqrt}_off,abi_version_400} \
            "oclc_wavefrontsize64_$wave64" "oclc_isa_version_$version"; do
            link+=(-Xclang -mlink-builtin-bitcode -Xclang "$amd_libraries/$library.bc")
        done
        clang-15 -x cl -cl-std=CL1.2 -target amdgcn-amd-amdhsa -mcpu="$gpu" -O3 -S -o "$source.$gpu.s" "$source" \
            -nogpulib "${link[@]}"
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
