#!/usr/bin/env bash
# Installs gobot in a virtual environment, with the tested libraries and the build of torch that suits the machine.
# Usage: ./install.sh FOLDER [WHAT PIP IS TO INSTALL]
set -euo pipefail

# CUDA 13 needs driver 580 and compute capability 7.5. A driver too old to report the capability is older than 580.
torch_build() {
    if ! nvidia-smi --list-gpus >/dev/null 2>&1; then
        echo cpu
    elif nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader |
        awk -F, '$1 + 0 < 580 || $2 + 0 < 7.5 { old = 1 } END { exit old }'; then
        echo cu130
    else
        echo cu126
    fi
}

folder=${1:?name the folder to install in, as in ./install.sh .venv}
shift
checkout=$(realpath "$(dirname "$0")")
build=${TORCH_BUILD:-$(torch_build)}
pip=("$folder/bin/pip" install --quiet)

"${PYTHON:-python3}" -m venv "$folder"
echo "Installing gobot in $folder, with torch's $build build" >&2
if [ "$build" != pypi ]; then
    torch="$(grep '^torch==' "$checkout/requirements.txt")+$build"
    # PyPI has only one build. A mirror or a folder of wheels that pip is set up with may have this one.
    "${pip[@]}" --no-deps "$torch" 2>/dev/null ||
        "${pip[@]}" --no-deps --index-url "https://download.pytorch.org/whl/$build" "$torch"
fi
"${pip[@]}" --constraint "$checkout/requirements.txt" "${@:-$checkout}"
