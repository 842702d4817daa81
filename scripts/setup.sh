# Set-up shared by scripts/run, scripts/test and .ci/run, which source it. Each step is quick once it is done.
# PYTHON names the interpreter, and ASMX_VENV the virtual environment to make.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${ASMX_VENV:-$root/.venv}
python=${PYTHON:-python3}

install_debian_packages() {
    local missing=() sudo=() package
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "warning: there is no apt-get here; install what your system has for: ${missing[*]}" >&2
        return 0
    fi
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    echo "installing ${missing[*]}" >&2
    "${sudo[@]}" apt-get update -qq
    # Container images leave out /usr/share/doc, where zlib keeps an example that the tests compile.
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        -o 'Dpkg::Options::=--path-include=/usr/share/doc/zlib1g-dev/*' "${missing[@]}" >/dev/null
}

make_venv() {
    [ ! -x "$venv/bin/pip" ] || return 0
    local probe='import ensurepip, os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")'
    "$python" -c "$probe" 2>/dev/null || install_debian_packages python3-venv python3-dev
    command -v gcc >/dev/null || install_debian_packages gcc libc6-dev
    "$python" -m venv "$venv"
}

# What the package needs to build and to run, and the extras named.
install_requirements() {
    make_venv
    "$venv/bin/python" - "$root/pyproject.toml" "$@" >"$venv/requirements.txt" <<'END'
import sys, tomllib
with open(sys.argv[1], "rb") as file:
    settings = tomllib.load(file)
extras = [each for extra in sys.argv[2:] for each in settings["project"]["optional-dependencies"][extra]]
print(*settings["build-system"]["requires"], *settings["project"]["dependencies"], *extras, sep="\n")
END
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$venv/requirements.txt"
}

# Builds from a copy, so that nothing compiled or stale lands among the sources.
install_asmx() (
    copy=$(mktemp -d)
    trap 'rm -rf "$copy"' EXIT
    tar -C "$root" --exclude __pycache__ -c asmx pyproject.toml setup.py README.md LICENSE | tar -C "$copy" -x
    digest=$(cd "$copy" && find . -type f ! -name README.md -print0 | sort -z | xargs -0 sha256sum | sha256sum)
    [ "$digest" != "$(cat "$venv/installed.sha256" 2>/dev/null)" ] || exit 0
    echo "compiling asmx into $venv, which takes a few minutes" >&2
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-build-isolation --no-deps --force-reinstall "$copy"
    echo "$digest" >"$venv/installed.sha256"
)
