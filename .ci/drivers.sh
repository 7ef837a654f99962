# shellcheck shell=bash source-path=SCRIPTDIR
# The conformance suite on each OpenCL driver that needs no GPU.
. .ci/common.sh

suite=$(conformance)
CLBOOST_TEST_DEVICES=opencl on pocl "$suite"
for cases in growth:: training::; do
    CLBOOST_TEST_DEVICES=tuned on pocl5 "$suite" --test-threads 1 "$cases"
done
CLBOOST_TEST_DEVICES=tuned on intel "$suite"
on pocl cargo test --locked --features clboost-conformance/interop --bin clboost-conformance -- interop::
on pocl cargo run --locked --features clboost/interop --example interop
# llvmpipe silently ends any loop after 65,535 steps, so it gets the small inputs.
CLBOOST_TEST_DEVICES=portable CLBOOST_TEST_SMALL=1 on rusticl "$suite"
