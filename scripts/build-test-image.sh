#!/usr/bin/env bash
# Builds the image that the Docker tests run, without pulling any: conda-forge's Python and one
# third-party package, on this machine's C library and shell.
#
# Usage: scripts/build-test-image.sh [PYTHON_VERSION]     (default 3.9)
# The image is named snipbox-test-python:PYTHON_VERSION. One that exists is left as it is.
set -euo pipefail

version=${1:-3.9}
image=snipbox-test-python:$version

for tool in docker micromamba; do
    command -v "$tool" >/dev/null || { echo "$0: install $tool first" >&2; exit 1; }
done
if docker image inspect "$image" >/dev/null 2>&1; then
    echo "$image exists; remove it with 'docker rmi $image' to build it again"
    exit 0
fi

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
prefix=$root/usr/local

micromamba create --yes --quiet --always-copy --override-channels --channel conda-forge \
    --prefix "$prefix" --relocate-prefix /usr/local "python=$version" six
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
    docker import --change 'ENV PATH=/usr/local/bin:/bin' - "$image" >/dev/null
docker run --rm --pull never --network none "$image" python3 -c 'import six, sys; print(sys.version)'
echo "built $image"
