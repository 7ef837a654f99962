# shellcheck shell=bash source-path=SCRIPTDIR
# The conformance suite's small cases under Oclgrind, which reports data races, stray accesses and
# barriers that only some threads reach. Its local memory is set to that of an AMD or Intel GPU.
. .ci/common.sh

suite=$(conformance)
rm -rf "$programs"
mkdir -p "$programs"
unset CLBOOST_SHARED
export OCLGRIND_DATA_RACES=1 OCLGRIND_LOCAL_MEM_SIZE=65536 OCLGRIND_GLOBAL_MEM_SIZE=1073741824 OCLGRIND_MAX_ERRORS=20
export CLBOOST_TEST_SMALL=1 CLBOOST_DUMP_PROGRAMS=$programs

simulate() {
    local log=$build/ci/oclgrind-$1 status=0
    # Oclgrind reports on standard error, where the suite says nothing. Its compiler also counts there the
    # loops that it did not unroll.
    CLBOOST_TEST_DEVICES=tuned on oclgrind "$suite" --test-threads 1 --skip machine:: "${@:2}" >"$log.out" 2>"$log.err" || status=$?
    cat "$log.out"
    ! grep -Ev '^[0-9]+ warnings? generated\.$' "$log.err" && [ "$status" -eq 0 ]
}

# It uses one core while it looks for races.
# Two halves of about the same length.
simulate growth growth:: &
status=0
simulate rest --skip growth:: || status=$?
wait $! && [ "$status" -eq 0 ]
