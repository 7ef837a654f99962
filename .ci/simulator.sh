# shellcheck shell=bash source-path=SCRIPTDIR
# The conformance suite's small cases under Oclgrind, which reports data races, stray accesses and
# barriers that only some threads reach. Its local memory is set to that of an AMD or Intel GPU.
. .ci/common.sh

suite=$(conformance)
log=$build/ci/oclgrind.log
rm -rf "$programs"
mkdir -p "$programs"
unset CLBOOST_SHARED
export OCLGRIND_DATA_RACES=1 OCLGRIND_LOCAL_MEM_SIZE=65536 OCLGRIND_GLOBAL_MEM_SIZE=1073741824 OCLGRIND_MAX_ERRORS=20
export CLBOOST_TEST_DEVICES=opencl CLBOOST_TEST_SMALL=1 CLBOOST_DUMP_PROGRAMS=$programs
# Oclgrind reports on standard error, where the suite says nothing. One test at a time shows whose report it is.
status=0
on oclgrind "$suite" --test-threads 1 2>"$log" || status=$?
cat "$log"
[ "$status" -eq 0 ] && [ ! -s "$log" ]
