# shellcheck shell=bash source-path=SCRIPTDIR
# The README's test command, as on a machine with no OpenCL driver.
. .ci/common.sh

on nothing cargo test --locked --no-fail-fast
