#!/usr/bin/env bash
# Adds numba for this user, where apt has none (Ubuntu 24.04). The system's numpy stays as it is.
set -euo pipefail
numpy=$(python3 -c "import numpy; print(numpy.__version__)")
# numba cannot be imported beside an old coverage, which ROS's development tools bring.
# numba 0.58.0 claims to take numpy 1.21, and then refuses it.
# The variable does what --break-system-packages does, which Ubuntu 22.04's pip refuses as unknown.
PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --user "numba!=0.58.0" "coverage>=7.6.1" "numpy==$numpy"
python3 -c "import numba, numpy; print('numba', numba.__version__, 'on numpy', numpy.__version__)"
