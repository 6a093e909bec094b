# two_nodes.sh PYTHON DESK COMMAND...: runs the study on a new cluster, inside new namespaces.
# The head node has no CPU, so all work goes to the other node, from which the folder DESK is hidden.
set -eu
python=$1 desk=$2
shift 2
ip link set lo up
export RAY_USAGE_STATS_ENABLED=0 RAY_TMPDIR=/dev/shm
RAY_AUTH_TOKEN=$("$python" -c 'import secrets; print(secrets.token_hex())') # Ray wants one on every node.
export RAY_AUTH_TOKEN
mount -t tmpfs none /dev/shm # Ray's own files then go with the namespace.
start=("$python" -m ray.scripts.scripts start --node-ip-address 127.0.0.1 --object-store-memory 80000000)
"${start[@]}" --head --port 6379 --num-cpus 0 --include-dashboard false
# shellcheck disable=SC2016
unshare --mount bash -c 'mount -t tmpfs none "$0" && exec "$@"' "$desk" \
  "${start[@]}" --address 127.0.0.1:6379 --num-cpus 1
"$@" --ray-address 127.0.0.1:6379
