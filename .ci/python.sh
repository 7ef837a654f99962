# shellcheck shell=bash source-path=SCRIPTDIR
# Builds the wheel, installs it outside the checkout, and tests it on the CPU and PoCL.
. .ci/common.sh
export PATH=$tools/python/bin:$PATH

site=$(mktemp -d)
trap 'rm -r "$site"' EXIT
# The development profile reuses what `cargo test` compiled.
maturin build --locked --profile dev --out "$site/wheels"
python -m venv --system-site-packages "$site/environment"
"$site/environment/bin/python" -m pip install -q --no-deps "$site"/wheels/*.whl
# The comparisons with XGBoost and LightGBM also run the command line, which `cargo test` has built.
[ -x "$build/debug/clboost" ] || cargo build --locked
export CLBOOST_BINARY=$build/debug/clboost
on pocl "$site/environment/bin/python" -I -m pytest -ra --durations 10 frontends/python/tests tests/peers
