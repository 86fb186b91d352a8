#!/usr/bin/env bash
# Runs one command against a real, throwaway Crossplane control plane. No containers.
#
#   control-plane.sh BIN_DIR COMMAND [ARG...]
#
# BIN_DIR holds etcd, kube-apiserver, kube-controller-manager, kubectl, crossplane-core and crds/, as
# "install-tools.sh TOOLS_DIR kubernetes crossplane" leaves them in TOOLS_DIR/bin. It also needs Linux,
# unshare, ip, OpenSSL 3 and curl; without root, user namespaces.
#
# Everything, COMMAND included, runs in a new network namespace that has only loopback. So the fixed
# ports collide with nothing, Crossplane's wildcard listeners stay private, and nothing can be
# downloaded: build first. COMMAND starts the function (and any registry or git server) and gets
#
#   KUBECONFIG            an administrator's; BIN_DIR comes first in PATH
#   FUNCTION_NAME         the registered Function (default function-cuegraph)
#   FUNCTION_ADDRESS      where Crossplane dials it, with mutual TLS (default 127.0.0.1:9443)
#   TLS_SERVER_CERTS_DIR  the function's tls.crt, tls.key and ca.crt
#
# The exit status is COMMAND's. Set CONTROL_PLANE_LOGS to a directory to keep the servers' logs, and
# BREAKER_REFILL_RATE to the events a second that an XR may have before Crossplane's circuit breaker opens.
set -euo pipefail

die() { echo "control-plane: $*" >&2; exit 1; }

(($# >= 2)) || { echo "usage: ${0##*/} BIN_DIR COMMAND [ARG...]" >&2; exit 2; }
for file in etcd kube-apiserver kube-controller-manager kubectl crossplane-core crds; do
  [[ -e $1/$file ]] || die "$1/$file is missing; make e2e installs it"
done

if [[ ${CONTROL_PLANE_PID:-} != "$$" ]]; then # exec keeps the pid, so this happens once
  flags=(--net)
  ((EUID == 0)) || flags+=(--map-root-user)
  CONTROL_PLANE_PID=$$ exec unshare "${flags[@]}" bash "$0" "$@"
fi
PATH=$PATH:/usr/sbin:/sbin ip link set lo up

bin=$(cd "$1" && pwd)
shift
dir=$(mktemp -d)
logs=${CONTROL_PLANE_LOGS:-$dir/logs}
tls=$dir/tls
mkdir -p "$logs" "$tls"
export PATH=$bin:$PATH KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/cache TLS_SERVER_CERTS_DIR=$tls
export FUNCTION_NAME=${FUNCTION_NAME:-function-cuegraph}
export FUNCTION_ADDRESS=${FUNCTION_ADDRESS:-127.0.0.1:9443}

servers=() group=''
teardown() {
  # COMMAND's process group goes first. The servers hold nothing worth a graceful stop.
  [[ -z $group ]] || kill -TERM -- "-$group" || true
  ((${#servers[@]} == 0)) || { kill -KILL "${servers[@]}"; wait "${servers[@]}"; } || true
  rm -rf "$dir"
} 2>/dev/null
trap teardown EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

# start PROGRAM ARG...: runs a server in the background, with a log named after it.
start() {
  "$@" </dev/null >"$logs/$1.log" 2>&1 &
  servers+=($!)
}

# await PROGRAM CHECK...: repeats CHECK until it passes; shows PROGRAM's log if it dies or is late.
await() {
  local deadline=$((SECONDS + 120))
  until "${@:2}" >/dev/null 2>&1; do
    if ((SECONDS > deadline)) || ! kill -0 "${servers[-1]}" 2>/dev/null; then
      tail -n 20 "$logs/$1.log" >&2
      die "$1 did not come up"
    fi
    sleep 0.2
  done
}

# One CA and one certificate serve every party, as server and as client (group system:masters).
certificate() { openssl req -x509 -newkey rsa:2048 -nodes -days 2 "$@" 2>>"$logs/openssl.log"; }
certificate -subj /CN=test-ca -keyout "$dir/ca.key" -out "$tls/ca.crt"
certificate -subj /O=system:masters/CN=admin -keyout "$tls/tls.key" -out "$tls/tls.crt" \
  -CA "$tls/ca.crt" -CAkey "$dir/ca.key" -addext basicConstraints=CA:FALSE \
  -addext subjectAltName=IP:127.0.0.1,DNS:localhost -addext extendedKeyUsage=serverAuth,clientAuth

cat >"$KUBECONFIG" <<YAML
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: "$tls/ca.crt"}}]
users: [{name: test, user: {client-certificate: "$tls/tls.crt", client-key: "$tls/tls.key"}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
YAML

start etcd --data-dir "$dir/etcd" --listen-peer-urls http://127.0.0.1:2380 \
  --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
await etcd curl -fsS --noproxy '*' http://127.0.0.1:2379/health

start kube-apiserver --etcd-servers http://127.0.0.1:2379 --secure-port 6443 \
  --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
  --tls-cert-file "$tls/tls.crt" --tls-private-key-file "$tls/tls.key" --client-ca-file "$tls/ca.crt" \
  --service-account-key-file "$tls/tls.key" --service-account-signing-key-file "$tls/tls.key" \
  --service-account-issuer https://127.0.0.1:6443 --service-cluster-ip-range 10.96.0.0/16 \
  --authorization-mode RBAC --disable-admission-plugins ServiceAccount
await kube-apiserver kubectl get --raw /readyz

kubectl create namespace crossplane-system >/dev/null
kubectl create -f "$bin/crds" >/dev/null
# kubectl wait fails, instead of waiting, on a CRD that has no conditions yet.
await kube-apiserver kubectl wait --for condition=Established crd --all --timeout 10s

# Only the controllers that deletion needs. No workload runs, so tests write each status themselves.
# The garbage collector finds a new kind late: allow the first XR deletion a minute.
start kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
  --controllers garbagecollector,namespace,pvc-protection

# The Function and its revision are paused, so the package manager neither pulls nor deploys them.
# The webhook is what makes a Usage block a deletion.
kubectl create -f - >/dev/null <<YAML
apiVersion: pkg.crossplane.io/v1
kind: Function
metadata: {name: $FUNCTION_NAME, annotations: {crossplane.io/paused: "true"}}
spec: {package: "example.invalid/$FUNCTION_NAME:v0.0.0"}
---
apiVersion: pkg.crossplane.io/v1
kind: FunctionRevision
metadata:
  name: $FUNCTION_NAME-local
  labels: {pkg.crossplane.io/package: $FUNCTION_NAME}
  annotations: {crossplane.io/paused: "true"}
spec: {desiredState: Active, revision: 1, image: "example.invalid/$FUNCTION_NAME:v0.0.0"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: usages}
webhooks:
- name: usages.protection.crossplane.io
  clientConfig: {url: "https://127.0.0.1:19443/validate-no-usages", caBundle: $(base64 -w0 "$tls/ca.crt")}
  objectSelector: {matchLabels: {crossplane.io/in-use: "true"}}
  rules: [{operations: [DELETE], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}]
  admissionReviewVersions: [v1]
  sideEffects: None
YAML
kubectl patch functionrevision "$FUNCTION_NAME-local" --subresource status --type merge >/dev/null \
  --patch "{\"status\": {\"endpoint\": \"$FUNCTION_ADDRESS\", \"capabilities\": [\"composition\"]}}"

# The ports leave 9443 and 8080 to the function.
start crossplane-core core start --xpkg-cache-dir "$dir/xpkg" \
  --tls-client-certs-dir "$tls" --tls-server-certs-dir "$tls" \
  --webhook-port 19443 --metrics-port 18080 --health-probe-port 18081 --circuit-breaker-refill-rate "${BREAKER_REFILL_RATE:-1}"
await crossplane-core curl -fsS --noproxy '*' http://127.0.0.1:18081/readyz

# In a process group of its own, so that whatever it leaves running ends with it.
setsid "$@" <&0 &
group=$!
wait "$group"
