#!/usr/bin/env bash
# Builds the images that the Docker tests run, without pulling any. Each is named
# snipbox-test-python:TAG, and one that exists is left as it is.
#
# Usage: scripts/build-test-image.sh [TAG...]     (default: all that the tests use)
#
#   3.9, 3.14, ...   conda-forge's Python and one third-party package, on this machine's C library
#                    and shell
#   3.9-no-pyc, ...  the same without .pyc files, as the official images are
#   data             examples/data-image, on 3.14-no-pyc
set -euo pipefail
cd "$(dirname "$0")/.."

name=snipbox-test-python
[ $# -gt 0 ] || set -- 3.9 3.14 3.9-no-pyc 3.14-no-pyc data

for tool in docker micromamba; do
    command -v "$tool" >/dev/null || { echo "$0: install $tool first" >&2; exit 1; }
done
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

build_python() {
    local root=$scratch/$1 prefix=$scratch/$1/usr/local
    mkdir -m 755 "$root"
    micromamba create --yes --quiet --always-copy --override-channels --channel conda-forge \
        --prefix "$prefix" --relocate-prefix /usr/local "python=$1" six
    rm -rf "$prefix"/{conda-meta,include,man,share/{doc,info,man,terminfo}} \
        "$prefix"/lib/python3*/{ensurepip,idlelib,test,tkinter}
    find "$prefix" -name '*.a' -delete

    mkdir -p "$root"/{bin,etc,tmp}
    chmod 1777 "$root/tmp"
    echo 'root:x:0:0:root:/root:/bin/sh' >"$root/etc/passwd"
    for program in sh cat sleep; do
        cp --dereference "$(type -P "$program")" "$root/bin/"
    done

    # Whatever those programs load from outside the prefix is the C library.
    { ldd "$root"/bin/* "$prefix/bin/python3" "$prefix"/lib/python3*/lib-dynload/*.so 2>/dev/null || true; } |
        awk '/^\t/ { for (i = 1; i <= NF; i++) if ($i ~ /^\//) print $i }' |
        grep --invert-match --fixed-strings "$root" | sort --unique |
        xargs cp --dereference --parents --target-directory "$root"

    # The root is read-only in a container, so nothing can be compiled there.
    "$prefix/bin/python3" -m compileall -qq -s "$root" -p / "$prefix"/lib/python3*/ || true

    tar --create --directory "$root" --owner 0 --group 0 . |
        docker import --change 'ENV PATH=/usr/local/bin:/bin' - "$name:$1" >/dev/null
}

build_no_pyc() {
    build "${1%-no-pyc}"
    docker build --quiet --network none --tag "$name:$1" - >/dev/null <<EOF
FROM $name:${1%-no-pyc}
RUN python3 -B -c "import glob, shutil; [shutil.rmtree(it) for it in glob.glob('/usr/local/lib/python${1%-no-pyc}/**/__pycache__', recursive=True)]"
EOF
}

# The recipe is built as it stands. Its base brings the wheels, so the build needs no network.
build_data() {
    build 3.14-no-pyc
    local context=$scratch/data
    python3 -m pip download --quiet --dest "$context/wheels" --only-binary :all: \
        --python-version 3.14 --platform "manylinux_2_28_$(uname -m)" \
        --platform "manylinux2014_$(uname -m)" numpy pandas matplotlib
    # Wheels count on these two, which the official images have.
    mkdir "$context/libraries"
    /sbin/ldconfig -p | awk '$1 == "libstdc++.so.6" || $1 == "libz.so.1" { if (!seen[$1]++) print $NF }' |
        xargs cp --dereference --target-directory "$context/libraries"
    cat >"$context/Dockerfile" <<EOF
FROM $name:3.14-no-pyc
COPY libraries /usr/lib
COPY wheels /wheels
ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels
EOF
    docker build --quiet --network none --tag "$name:wheels" "$context" >/dev/null
    docker build --quiet --network none --build-arg "BASE=$name:wheels" --tag "$name:data" \
        examples/data-image >/dev/null
}

build() {
    if docker image inspect "$name:$1" >/dev/null 2>&1; then
        echo "$name:$1 exists; remove it with 'docker rmi $name:$1' to build it again"
        return
    fi
    case $1 in
        data) build_data ;;
        *-no-pyc) build_no_pyc "$1" ;;
        *) build_python "$1" ;;
    esac
    docker run --rm --pull never --network none "$name:$1" python3 -c 'import six, sys; print(sys.version)'
    echo "built $name:$1"
}

for tag; do
    build "$tag"
done
