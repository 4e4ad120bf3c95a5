#!/bin/sh
# Unpacks Debian sid's pinyin engines under DIRECTORY and compiles a driver for each.
# Usage: build.sh [DIRECTORY]    Prints DIRECTORY when it is done. See README.md.
set -eu

source_directory=$(cd "$(dirname "$0")/drivers" && pwd)
output_directory=${1:-${XDG_CACHE_HOME:-$HOME/.cache}/ime-peers}
mkdir -p "$output_directory"
output_directory=$(cd "$output_directory" && pwd)
root=$output_directory/sid

# Progress goes to standard error, and descriptor 3 keeps standard output for the result.
exec 3>&1 >&2 9>"$output_directory/lock"
flock 9

packages="g++ pkgconf dash
    libimepinyin-dev libimecore-dev libime-data libfcitx5utils-dev libboost-dev
    librime-dev librime-bin libgoogle-glog-dev librime-plugin-octagram
    rime-prelude rime-essay rime-data-luna-pinyin rime-data-octagram
    libpinyin15-dev libsunpinyin-dev sunpinyin-data libgooglepinyin0-dev"

# run_step NAME INPUTS COMMAND...    Runs COMMAND unless it has already succeeded on INPUTS.
run_step() {
    stamp_file=$root/$1.stamp checksum=$(printf '%s\n' "$root" "$@" | cksum)
    [ "$checksum" != "$(cat "$stamp_file" 2>/dev/null)" ] || return 0
    echo "building $1"
    shift 2
    rm -f "$stamp_file"
    "$@"
    echo "$checksum" >"$stamp_file"
}

run_as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Runs apt with separate sources, lists and state, so the system's packages are not changed.
run_sid_apt() {
    apt-get -qq -y -o Dir::Etc::SourceList="$apt_directory/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$apt_directory/lists" -o Dir::State::Status="$apt_directory/status" \
        -o Dir::Cache="$apt_directory" -o APT::Sandbox::User="$(id -un)" "$@"
}

unpack_packages() {
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Component: main' |
        grep -m1 '/debian/$') || { echo "apt has no Debian mirror configured"; exit 1; }
    apt_directory=$root/apt
    run_as_root rm -rf "$root"
    mkdir -p "$apt_directory/lists/partial" "$apt_directory/archives/partial" "$root/tmp" "$root/drivers"
    : >"$apt_directory/status"
    echo "deb $mirror sid main" >"$apt_directory/sources.list"
    run_sid_apt update --error-on=any
    run_sid_apt install --download-only --no-install-recommends $packages
    (cd "$apt_directory/archives" && run_sid_apt download fcitx5-pinyin)  # only for its dictionary
    for archive in "$apt_directory"/archives/*.deb; do dpkg -x "$archive" "$root"; done
    ls "$apt_directory/archives" | grep '\.deb$' >"$output_directory/versions"
    rm -rf "$apt_directory"
    for directory in bin lib lib64; do ln -s "usr/$directory" "$root/$directory"; done
    ln -s ../opencc "$root/usr/share/rime-data/opencc"
}

# compile_driver NAME FLAGS    A shell inside the chroot expands FLAGS.
compile_driver() {
    cp -f "$source_directory/$1.cpp" "$source_directory/driver.h" "$root/drivers"
    run_as_root chroot "$root" /bin/dash -c "g++ -std=c++20 -O2 -o drivers/$1 drivers/$1.cpp $2"
    loader=$(ls "$root"/usr/lib/*/ld-linux*.so.*)
    # The driver runs unprivileged and outside the chroot, with the chroot's loader and libraries.
    cat >"$output_directory/$1.new" <<END_OF_WRAPPER
#!/bin/sh
export PEER_SHARE="$root/usr/share" PEER_LIB="${loader%/*}"
exec "$loader" --library-path "\$PEER_LIB" "$root/drivers/$1"
END_OF_WRAPPER
    chmod +x "$output_directory/$1.new"
    mv "$output_directory/$1.new" "$output_directory/$1"
}

build_driver() {
    run_step "$1" "$(cat "$source_directory/$1.cpp" "$source_directory/driver.h")" compile_driver "$@"
}

# deploy_rime PATCH    Deploys luna_pinyin_simp, with PATCH as the user's customisation.
deploy_rime() {
    user_directory=/usr/share/rime-peer
    # The deployer skips files that are prebuilt, so remove those to get a complete directory.
    run_as_root rm -rf "$root$user_directory" "$root/usr/share/rime-data/build"
    mkdir "$root$user_directory"
    echo 'patch: {schema_list: [{schema: luna_pinyin_simp}]}' >"$root$user_directory/default.custom.yaml"
    echo "patch: $1" >"$root$user_directory/luna_pinyin_simp.custom.yaml"
    run_as_root chroot "$root" /usr/bin/rime_deployer --build \
        $user_directory /usr/share/rime-data $user_directory/build
}

run_step packages "$packages" unpack_packages
run_step rime-schema '' deploy_rime '{__include: "grammar:/hant"}'
build_driver libime '-I/usr/include/LibIME -lIMEPinyin -lIMECore $(pkgconf --cflags --libs Fcitx5Utils)'
build_driver rime '-lrime -lglog'
build_driver libpinyin '$(pkgconf --cflags --libs libpinyin)'
build_driver sunpinyin '$(pkgconf --cflags --libs sunpinyin-2.0)'
build_driver googlepinyin '$(pkgconf --cflags --libs googlepinyin)'

echo "$output_directory" >&3
