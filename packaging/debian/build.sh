#!/usr/bin/env bash
# build.sh BUILD_DIR OUTPUT_DIR: packs a finished release build, and prints the package's path.
set -euo pipefail
umask 022
here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
build=$(realpath "$1")
output=$(realpath "$2")

version=$(dpkg-parsechangelog --file "$here/changelog" --show-field Version)
built=$("$build/stoatmq" --version)
if [[ $built != "StoatMQ $version" ]]; then
    echo "the build is $built, but the newest entry of $here/changelog is $version" >&2
    exit 1
fi
: "${SOURCE_DATE_EPOCH:=$(dpkg-parsechangelog --file "$here/changelog" --show-field Timestamp)}"
export SOURCE_DATE_EPOCH

# dpkg's tools expect this layout in the current directory.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
root=debian/stoatmq
doc=$root/usr/share/doc/stoatmq
mkdir -p $root/DEBIAN
cp "$here"/{control,changelog} debian

# Naming the one component keeps the manifest of a real installation from being overwritten.
DESTDIR=$work/$root cmake --install "$build" --prefix /usr --component Unspecified >/dev/null
strip --remove-section=.comment --remove-section=.note $root/usr/bin/stoatmq
mv $root/usr/share/zsh/{site-functions,vendor-completions}
install -m 644 "$here"/{changelog,copyright} $doc
gzip -9n $doc/changelog $root/usr/share/man/man1/stoatmq.1

install -m 755 "$here"/{postinst,prerm,postrm} $root/DEBIAN
install -m 644 "$here/conffiles" $root/DEBIAN
(cd $root && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-shlibdeps $root/usr/bin/stoatmq
dpkg-gencontrol -P$root

package=$output/stoatmq_${version}_$(dpkg --print-architecture).deb
dpkg-deb --root-owner-group -Zxz --build $root "$package" >/dev/null
echo "$package"
