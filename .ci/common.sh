# shellcheck shell=bash
# What every step starts with.
set -euo pipefail

tools=${CLBOOST_CI_TOOLS:-$HOME/.cache/clboost-ci}
build=$(realpath -m "${CARGO_TARGET_DIR:-target}")
# Where the simulator's step leaves the text of each program for the compilers' step.
export programs=$build/ci/programs

export CARGO_INCREMENTAL=0 CLBOOST_CACHE_DIR=$build/ci/cache POCL_CACHE_DIR=$build/ci/pocl
if [ -d ../shared/data ]; then
    CLBOOST_SHARED=$(realpath ../shared)
    export CLBOOST_SHARED
fi

# on DRIVER COMMAND...: runs a command that sees this OpenCL driver and no other. Several drivers in one
# process would load several versions of LLVM.
on() (
    driver=$1
    shift
    export OCL_ICD_VENDORS=$build/ci/vendors/$driver
    mkdir -p "$OCL_ICD_VENDORS"
    case $driver in
    nothing) exec "$@" ;;
    pocl) library=libpocl.so.2 name="Portable Computing Language" ;;
    pocl5) library=$tools/pocl5/lib/libpocl.so.2 name="Portable Computing Language" ;;
    intel)
        library=$tools/intel/lib/libintelocl.so name="Intel(R) OpenCL"
        export LD_LIBRARY_PATH=$tools/intel/lib
        ;;
    rusticl)
        library=libRusticlOpenCL.so.1 name=rusticl
        export RUSTICL_ENABLE=llvmpipe LP_CL=1
        ;;
    oclgrind) library=/usr/lib/oclgrind/liboclgrind-rt-icd.so name=Oclgrind ;;
    esac
    echo "$library" >"$OCL_ICD_VENDORS/driver.icd"
    CLBOOST_REQUIRE_DEVICES=$name exec "$@"
)

# Builds the conformance suite with the features that `cargo test` gave it, and prints its path.
conformance() {
    cargo test --locked --no-run --message-format json-render-diagnostics |
        python3 -c '
import json, sys
for message in map(json.loads, sys.stdin):
    if message.get("executable") and message["target"]["name"] == "clboost-conformance":
        print(message["executable"])' | tail -n 1
}
