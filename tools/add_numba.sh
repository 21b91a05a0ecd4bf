#!/usr/bin/env bash
# Adds numba for this user, where apt has none (Ubuntu 24.04). The system's numpy stays as it is.
set -euo pipefail
numpy=$(python3 -c "import numpy; print(numpy.__version__)")
# numba cannot be imported beside an old coverage, which ROS's development tools bring.
# The variable does what --break-system-packages does, which Ubuntu 22.04's pip refuses as unknown.
PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --user numba "coverage>=7.6.1" "numpy==$numpy"
python3 -c "import numba, numpy; print('numba', numba.__version__, 'on numpy', numpy.__version__)"
