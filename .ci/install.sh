# shellcheck shell=bash source-path=SCRIPTDIR
# Installs the drivers, the compilers, and Python 3.12 with the libraries that the tests compare against.
. .ci/common.sh

apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    ocl-icd-opencl-dev pocl-opencl-icd mesa-opencl-icd oclgrind \
    clang-15 rocm-device-libs intel-opencl-icd graphviz shellcheck >/dev/null

# The PoCL of Ubuntu 24.04, whose compiler has faults that Debian's lacks.
[ -d "$tools/pocl5" ] || micromamba create -q -y -p "$tools/pocl5" -c conda-forge pocl-cpu=5.0

[ -d "$tools/intel" ] || python3 -m venv "$tools/intel"
"$tools/intel/bin/pip" install -q intel-opencl-rt==2026.2.1 intel-cmplr-lib-rt==2026.2.1

# XGBoost 3.4 needs a newer Python than Debian 12 has.
[ -d "$tools/python" ] || micromamba create -q -y -p "$tools/python" -c conda-forge python=3.12 pip
"$tools/python/bin/python" -m pip install -q --root-user-action ignore -r .ci/requirements.txt
