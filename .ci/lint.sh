# shellcheck shell=bash source-path=SCRIPTDIR
# Formatting, lints and types.
. .ci/common.sh
export PATH=$tools/python/bin:$PATH

shellcheck --external-sources .ci/run .ci/*.sh
cargo fmt --all --check
cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
cargo clippy --locked -p clboost --no-default-features -- -D warnings
RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --lib --all-features
ruff format --check
ruff check
mypy
