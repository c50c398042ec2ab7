# shellcheck shell=bash
# For the scripts that provide tools. Each sets `tools`, and `home` as the folder to keep them in;
# defines from_releases, which leaves them in the current folder; and calls provide.
# shellcheck disable=SC2154

kubernetes_version=1.34.3
kubernetes_releases=${KUBERNETES_RELEASES_URL:-https://dl.k8s.io/release}

IFS=: read -ra path <<<"$PATH"

# link_from FOLDER...: links the tools if one of the folders has each of them.
link_from() {
  local tool folder found=()
  for tool in "${tools[@]}"; do
    for folder in "$@"; do
      if [[ -n $folder && -f $folder/$tool && -x $folder/$tool && ! $folder -ef $home/bin ]]; then
        found+=("$(realpath --no-symlinks "$folder/$tool")")
        continue 2
      fi
    done
    return 1
  done
  ln -sf "${found[@]}" "$home/bin/"
}

# download URL CHECKSUMS_URL: into the current folder. The checksums file holds either one bare
# digest, or lines of a digest and a name.
download() {
  local name=${1##*/} sums expected actual
  local fetch=(curl --fail --silent --show-error --location --retry 2 --connect-timeout 20)
  "${fetch[@]}" --output "$name" "$1" || fail "cannot download $1"
  sums=$("${fetch[@]}" "$2") || fail "cannot download $2"
  expected=$(awk -v name="$name" 'NF == 1 || $2 == name { print $1 }' <<<"$sums")
  actual=$(sha256sum "$name")
  [[ ${actual%% *} == "$expected" ]] || fail "$name does not match its checksum in $2"
}

# download_kubernetes ARCHITECTURE TOOL...
download_kubernetes() {
  local tool url
  for tool in "${@:2}"; do
    url=$kubernetes_releases/v$kubernetes_version/bin/linux/$1/$tool
    download "$url" "$url.sha256"
  done
}

# unpack ARCHIVE FOLDER/FILE
unpack() { tar --extract --gzip --no-same-owner --strip-components=1 --file "$1" "$2"; }

# from_conda PACKAGE...
from_conda() {
  command -v micromamba >/dev/null || return 1
  say "Installing ${tools[*]} from conda-forge into $home/conda"
  rm -rf "$home/conda"
  micromamba create --yes --quiet --prefix "$home/conda" --override-channels --channel conda-forge \
    "$@" >&2 && link_from "$home/conda/bin"
}

install_releases() {
  local arch
  case $(uname -m) in
    x86_64) arch=amd64 ;;
    aarch64) arch=arm64 ;;
    *) fail "no releases for $(uname -m); put ${tools[*]} on the PATH" ;;
  esac
  staging=$(mktemp -d "$home/staging.XXXXXX")
  trap 'rm -rf "$staging"' EXIT
  cd "$staging" || exit
  from_releases "$arch"
  chmod +x "${tools[@]}"
  mkdir -p "$home/releases"
  mv "${tools[@]}" "$home/releases/"
  link_from "$home/releases"
}

# provide CONDA_PACKAGE...: prints the folder that holds all the tools.
provide() {
  mkdir -p "$home/bin"
  home=$(cd "$home" && pwd)
  if ! link_from "${KUBEBUILDER_ASSETS-}" "${path[@]}" && ! link_from "$home/conda/bin" &&
    ! link_from "$home/releases" && ! from_conda "$@"; then
    install_releases
  fi
  echo "$home/bin"
}
