#!/usr/bin/env bash
# Packs a finished build with every library that it loads, as a tarball that runs on any Linux of the
# same architecture, and prints its path. launcher.cc says how it starts.
# The arguments are the build folder, the folder to write to, and for a tarball that reads Parquet the
# conda environment that has DuckDB's library.
set -euo pipefail
umask 022
source_root=$(realpath "$(dirname "$0")/../..")
build=$(realpath "$1")
output=$(realpath "$2")
duckdb=${3:+$(realpath "$3")}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")
name=reckon-$version-linux-$(uname -m)
# Only the systemd unit depends on the prefix.
DESTDIR=$work cmake --install "$build" --prefix /opt/reckon --strip >&2
mv "$work/opt/reckon" "$work/$name"
cd "$work/$name"
mv bin libexec

# Copies files of this system into the folder that is named first, and notes them for their licences.
bundled=()
bundle() {
  mkdir -p "$1"
  cp -RL -t "$1" "${@:2}"
  bundled+=("${@:2}")
}

libraries_of() {
  ldd "$@" | awk '$2 == "=>" { print $3 }' | sort -u
}

# What the C library and MariaDB's load only when they need it: encodings, and ways to log in.
system=$(dirname "$(realpath "$(libraries_of libexec/reckon | grep '/libc\.so')")")
bundle lib/reckon/gconv "$system"/gconv/{*.so,gconv-modules,gconv-modules.d}
bundle lib/reckon/mariadb "$system"/libmariadb3/plugin/*.so
mapfile -t libraries < <(libraries_of libexec/* lib/reckon/mariadb/*)
bundle lib/reckon "${libraries[@]}"
# The host's modules for names and users, such as sssd's, may ask for these parts of the C library.
# The host's own copies would not fit the bundled one.
bundle lib/reckon "$system"/lib{anl,nsl,rt,util}.so.1 "$system"/lib{dl,nss_compat,nss_hesiod}.so.2 \
  "$system/libpthread.so.0"

loader=$(readelf -p .interp libexec/reckon | grep -o '/.*')
c++ -std=c++20 -Os -static -s -Wl,--gc-sections -I "$source_root" -o "$work/launcher" \
  "$source_root/deploy/tarball/launcher.cc"
for program in reckon reckond; do
  install -D "$loader" lib/reckon/loader/$program
  install -D "$work/launcher" bin/$program
done

# The packages that own the bundled files, and those whose code may be compiled into the programs.
packages() {
  local files owners
  files=$(realpath "${bundled[@]}" | sort -u)
  # dpkg knows each file by one of two paths, under /usr/lib or under /lib, and fails on the other.
  owners=$(sed 'p; s|^/usr||' <<<"$files" | xargs dpkg-query --search 2>/dev/null || true)
  if (($(wc -l <<<"$owners") < $(wc -l <<<"$files"))); then
    echo "A bundled library belongs to no Debian package, so its licence is not known." >&2
    exit 2
  fi
  cut -d: -f1 <<<"$owners"
  sed -n 's/^build://p' "$source_root/deploy/packages.txt" | xargs -n1 | grep -e '-dev$'
}
mkdir share/licenses
# Debian's copyright files refer to these texts.
cp -RL /usr/share/common-licenses share/licenses/
# shellcheck disable=SC2016  # The fields are for dpkg-query to fill in.
packages | sort -u | xargs dpkg-query -Wf '${Package} ${source:Package} ${source:Version}\n' |
  sort -u >"$work/packages"
while read -r package _; do
  install -D -m 644 "/usr/share/doc/$package/copyright" "share/licenses/$package/copyright"
done <"$work/packages"
cat - "$work/packages" >share/licenses/README <<END
This folder has the licence of each Debian package that is bundled in lib/reckon or was used to build
the programs. Where one refers to /usr/share/common-licenses, read common-licenses here.

The libraries are Debian's, unchanged. \`apt-get source SOURCE=VERSION\` on Debian fetches their source.

PACKAGE SOURCE VERSION
END

# DuckDB and the ICU that it was built for. The other libraries that it needs are Debian's, above.
if [[ $duckdb ]]; then
  install -m 644 -t lib/reckon "$duckdb"/lib/{libduckdb.so,libicu{data,i18n,uc}.so.??}
  printf '\n%s\n\n' "These libraries are conda-forge's, unchanged." >>share/licenses/README
  for record in "$duckdb"/conda-meta/{libduckdb,icu}-[0-9]*.json; do
    package=$(basename "$record" .json)
    unpacked=$(sed -n 's/^ *"extracted_package_dir": "\(.*\)",$/\1/p' "$record")
    cp -RL --no-preserve=mode "$unpacked/info/licenses" "share/licenses/$package"
    echo "$package" >>share/licenses/README
  done
fi

tarball=$output/$name.tar.gz
tar -C "$work" --owner=0 --group=0 --numeric-owner --sort=name -czf "$tarball" "$name"
echo "$tarball"
