#!/usr/bin/env bash
# The first process of scripts/local-node's node. It runs in the node's folder and namespaces, and
# prints "ready" once pods can run.
source "$(dirname "$0")/common.sh"

node=$PWD address=10.88.0.1
libraries=("$node"/debian/{usr/,}lib/*-linux-gnu)
export HOME=$node PATH=$node/bin:$node/debian/usr/sbin:$node/debian/usr/bin:$PATH
export LD_LIBRARY_PATH=${libraries[0]}:${libraries[1]} XTABLES_LIBDIR=${libraries[0]}/xtables

# A kubelet sets this for the whole machine if it may.
[[ ! -w /proc/sys/vm/overcommit_memory ]] || fail "the node could change the machine's settings"

mount_own_system() {
  local controllers folder
  mount -t sysfs sysfs /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    [[ -n $controllers ]] || continue
    folder=/sys/fs/cgroup/${controllers#name=}
    mkdir "$folder"
    mount -t cgroup -o "${controllers/name=/none,name=}" cgroup "$folder"
  done </proc/self/cgroup
  mount -t tmpfs tmpfs /run
  mkdir -p lib
  mount --bind lib /var/lib
  mount --bind log /var/log
  printf '127.0.0.1 localhost\n%s node\n' $address >hosts
  : >resolv.conf
  mount --bind hosts /etc/hosts
  mount --bind resolv.conf /etc/resolv.conf
  mount --make-rshared /
}

make_network() {
  hostname node
  ip link set lo up
  ip link add cni0 type bridge
  ip address add $address/24 dev cni0
  ip link set cni0 up
  ip route add 10.96.0.0/24 dev cni0
  mkdir cni
  cat >cni/bridge.conflist <<END
{"cniVersion": "0.4.0", "name": "node", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "10.88.0.0/24", "routes": [{"dst": "10.96.0.0/24"}]}}]}
END
}

# One certificate serves the API, and signs every component in as an administrator.
make_credentials() {
  local new_certificate=(openssl req -x509 -days 30 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256)
  "${new_certificate[@]}" -subj /CN=local-node -keyout ca.key -out ca.crt
  "${new_certificate[@]}" -subj /O=system:masters/CN=admin -keyout admin.key -out admin.crt \
    -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:$address,IP:10.96.0.1
  openssl ecparam -genkey -name prime256v1 -noout -out accounts.key
  install --mode=600 /dev/stdin kubeconfig <<END
apiVersion: v1
kind: Config
current-context: node
contexts: [{name: node, context: {cluster: node, user: admin}}]
clusters: [{name: node, cluster: {server: "https://$address:6443", certificate-authority: ca.crt}}]
users: [{name: admin, user: {client-certificate: admin.crt, client-key: admin.key}}]
END
  printf '#!/usr/bin/env bash\nexec %q --kubeconfig %q --cache-dir %q "$@"\n' \
    "$node/bin/kubectl" "$node/kubeconfig" "$node/kubectl-cache" | install /dev/stdin kubectl
}

# run PROGRAM ARGUMENT...: in the background. The kernel ends it when this process ends.
run() { "$@" >"log/$1.log" 2>&1 & }

# await WHAT LOG COMMAND...
await() { wait_for 110 "${@:3}" >/dev/null 2>&1 || fail "$1 is not ready: $(tail -n 3 "log/$2.log")"; }

start_containerd() {
  cat >containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "$node/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = {bin_dir = "$node/debian/usr/lib/cni", conf_dir = "$node/cni"}
END
  run containerd --config containerd.toml
  await containerd containerd test -S containerd.sock
  install -D busybox pause/bin/sleep
  ./add-image localhost/pause:1 pause 65535 /bin/sleep 2147483647
}

start_control_plane() {
  run etcd --data-dir=etcd --unsafe-no-fsync
  run kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address=$address \
    --tls-cert-file=admin.crt --tls-private-key-file=admin.key --client-ca-file=ca.crt \
    --kubelet-client-certificate=admin.crt --kubelet-client-key=admin.key \
    --kubelet-preferred-address-types=InternalIP --authorization-mode=RBAC --allow-privileged \
    --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key \
    --service-account-issuer=https://kubernetes.default --service-cluster-ip-range=10.96.0.0/24
  await "the API server" kube-apiserver curl --silent --fail --cacert ca.crt https://$address:6443/readyz
  local alone=(--kubeconfig=kubeconfig --leader-elect=false --secure-port=0)
  run kube-scheduler "${alone[@]}"
  run kube-controller-manager "${alone[@]}" --root-ca-file=ca.crt --pvclaimbinder-sync-period=1s \
    --service-account-private-key-file=accounts.key --flex-volume-plugin-dir=/var/lib/plugins
}

start_kubelet() {
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
containerRuntimeEndpoint: unix://$node/containerd.sock
cgroupDriver: cgroupfs
failSwapOn: false
resolvConf: ""
volumePluginDir: /var/lib/plugins
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
authentication: {x509: {clientCAFile: $node/ca.crt}}
authorization: {mode: AlwaysAllow}
END
  run kubelet --config=kubelet.yaml --kubeconfig=kubeconfig --node-ip=$address
  run kube-proxy --kubeconfig=kubeconfig --proxy-mode=iptables --cluster-cidr=10.88.0.0/24 --oom-score-adj=0 \
    --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0
}

takes_pods() {
  sleep 0.5 # kubectl is too costly to run without a pause.
  [[ $(./kubectl get node node --output 'jsonpath={.spec.taints}{.status.conditions[?(@.type=="Ready")].status}') == True ]] &&
    ./kubectl get serviceaccount default
}

mount_own_system
make_network
make_credentials 2>log/openssl.log
start_containerd
start_control_plane
start_kubelet
await "the node" kubelet takes_pods
echo ready
wait
