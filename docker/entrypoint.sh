#!/bin/bash
# Runs a command with ROS 2 and muav_mec sourced.
set -e

# shellcheck source=/dev/null
source /opt/muav_mec/setup.bash
export PATH=$PATH:/opt/muav_mec/lib/muav_mec
# Fast DDS would reach a peer on this computer through shared memory, which two containers do not share.
export FASTDDS_BUILTIN_TRANSPORTS=${FASTDDS_BUILTIN_TRANSPORTS:-UDPv4}
# Numba reads compiled code only from a folder that it can write to, and the root may be read-only.
[[ -e $MUAV_MEC_CACHE || ! -d /opt/compiled ]] || cp -r /opt/compiled "$MUAV_MEC_CACHE"
exec "$@"
