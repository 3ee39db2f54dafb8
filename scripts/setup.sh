# shellcheck shell=bash
# Installs what ./dev needs: system packages with apt, and everything else under build/.

readonly venv=build/venv/bin

# A purpose, a Debian package, and a command that succeeds if it is not needed. Probing, and not
# asking dpkg, accepts tools from elsewhere and works on other distributions. GCC needs make to
# optimise on several cores at link time.
readonly package_table='
build   gcc                   command -v cc
build   g++                   command -v c++
build   libc6-dev             cc -E -include stdio.h -x c /dev/null
build   cmake                 command -v cmake
build   ninja-build           command -v ninja
build   make                  command -v make
build   pkg-config            command -v pkg-config
build   libuv1-dev            pkg-config --exists libuv
build   libyaml-dev           pkg-config --exists yaml-0.1
build   libtomlplusplus-dev   pkg-config --exists tomlplusplus
build   libxxhash-dev         pkg-config --exists libxxhash
build   libpcre2-dev          pkg-config --exists libpcre2-8
build   libcrypt-dev          pkg-config --exists libxcrypt
build   libjansson-dev        pkg-config --exists jansson
build   libssl-dev            pkg-config --exists openssl
build   libwslay-dev          cc -E -include wslay/wslay.h -x c /dev/null
build   node-llhttp           has_llhttp
package dpkg-dev              command -v dpkg-shlibdeps
roots   debootstrap           has_debootstrap
roots   systemd-container     command -v systemd-nspawn
roots   procps                command -v pgrep
roots   git                   command -v git
units   libcmocka-dev         pkg-config --exists cmocka
server  iproute2              command -v ip
server  curl                  command -v curl
server  jq                    command -v jq
server  openssl               command -v openssl
server  strace                command -v strace
python  python3-venv          python3 -m ensurepip --version
node    nodejs                command -v node
node    npm                   command -v npm
browser chromium              command -v chromium
java    default-jdk-headless  command -v javac
java    maven                 command -v mvn
peers   activemq              test -f /usr/share/activemq/bin/activemq.jar
faults  iproute2              command -v ip
faults  nftables              has_nftables
fuzz    clang-14              command -v clang-14
fuzz    libclang-rt-14-dev    has_libfuzzer
fuzz    llvm-14               command -v llvm-symbolizer-14
coverage gcovr                command -v gcovr
format  clang-format          command -v clang-format
lint    clang-tidy            command -v clang-tidy
lint    shellcheck            command -v shellcheck
lint    checkstyle            command -v checkstyle
'

say() {
    echo "==> $*" >&2
}

die() {
    say "$@"
    exit 1
}

has_llhttp() {
    pkg-config --exists libllhttp || [[ -f /usr/share/llhttp/llhttp.c ]]
}

has_debootstrap() {
    PATH=$PATH:/usr/sbin command -v debootstrap
}

has_nftables() {
    PATH=$PATH:/usr/sbin command -v nft
}

has_libfuzzer() {
    compgen -G "$(clang-14 -print-runtime-dir)/libclang_rt.fuzzer*"
}

# missing_packages PURPOSE...
missing_packages() {
    local row
    while read -ra row; do
        if ((${#row[@]} > 0)) && [[ " $* " == *" ${row[0]} "* ]]; then
            "${row[@]:2}" </dev/null &>/dev/null || echo "${row[1]}"
        fi
    done <<<"$package_table"
}

# need_packages PURPOSE...
need_packages() {
    local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]} > 0)) || return 0

    command -v apt-get >/dev/null ||
        die "install your system's equivalents of these Debian packages: ${missing[*]}"
    if ((EUID == 0)); then
        say "installing system packages: ${missing[*]}"
    else
        command -v sudo >/dev/null ||
            die "there is no sudo; as root, run: apt-get update && apt-get install ${missing[*]}"
        say "installing system packages with sudo: ${missing[*]}"
        apt=(sudo "${apt[@]}")
    fi
    # One unreachable source fails the update, but may have nothing that we need.
    "${apt[@]}" update >&2 || say "apt-get update failed; trying the package lists as they are"
    # Debian 13 has llhttp as a library, which gets its fixes without a new build.
    ! apt-cache show libllhttp-dev 2>/dev/null | grep -c '^Version' >/dev/null ||
        missing=("${missing[@]/#node-llhttp/libllhttp-dev}")
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
        die "could not install: ${missing[*]}"
}

# Debian's package is unpacked and not installed, since that would start a service.
need_etcd() {
    local as_root=(env)
    if [[ -x build/etcd/usr/bin/etcd ]] || command -v etcd >/dev/null; then
        return
    fi
    command -v apt-get >/dev/null || die "install etcd 3.4 or later, and put it on PATH"
    say "unpacking etcd-server into build/etcd"
    rm -rf build/etcd
    mkdir -p build/etcd
    if ! env -C build/etcd apt-get -qq download etcd-server &>/dev/null; then
        ((EUID == 0)) || as_root=(sudo)
        "${as_root[@]}" apt-get -qq update >&2 || say "apt-get update failed"
        env -C build/etcd apt-get -qq download etcd-server >&2 || die "could not get etcd-server"
    fi
    dpkg-deb --extract build/etcd/etcd-server_*.deb build/etcd
    rm build/etcd/etcd-server_*.deb
}

# need_venv [DIRECTORY REQUIREMENTS]: with the packages of the tests, and those of REQUIREMENTS.
need_venv() {
    local directory=${1:-${venv%/bin}} lists=(tests/requirements.txt "${@:2}")
    local installed=$directory/requirements.txt bin=$directory/bin
    if cat "${lists[@]}" | cmp -s - "$installed" && [[ -x $bin/python ]]; then
        return
    fi
    say "installing Python packages into $directory"
    [[ -x $bin/python && -x $bin/pip ]] || python3 -m venv --clear "$directory"
    "$bin/pip" install --quiet --disable-pip-version-check "${lists[@]/#/--requirement=}" >&2
    cat "${lists[@]}" >"$installed"
}

# The configuration is copied too: Node.js looks for its imports beside it.
need_eslint() {
    local installed=build/eslint/node_modules/installed.json
    mkdir -p build/eslint && cp scripts/eslint/* build/eslint || return
    cmp -s scripts/eslint/package-lock.json "$installed" && return
    say "installing ESLint, TypeScript and Prettier into build/eslint"
    npm ci --prefix build/eslint --ignore-scripts --no-audit --no-fund --loglevel=error >&2 &&
        cp scripts/eslint/package-lock.json "$installed"
}
