# Two images on official ROS 2 Jazzy, for amd64 and arm64; see docs/docker.md. From the repository's root:
#   docker build -f docker/Dockerfile --target companion -t muav_mec/companion .
#   docker build -f docker/Dockerfile --target ground -t muav_mec/ground .

FROM ros:jazzy-ros-base AS build
# Ubuntu's archive drops a version once it has a newer one, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-pip \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /workspace

COPY requirements requirements
ENV PIP_NO_CACHE_DIR=1 PIP_NO_DEPS=1 PIP_ONLY_BINARY=:all:
# For the base image's Python 3.12, and not that of .python-version: its rclpy is built for no other.
RUN python3 -m pip install \
    --target /opt/python/flight -r requirements/core.txt -r requirements/ros.txt -r requirements/serve.txt \
    && python3 -m pip install --target /opt/python/plot -r requirements/plot.txt

COPY . .
RUN . /opt/ros/jazzy/setup.sh \
    && colcon build --merge-install --install-base /opt/muav_mec


# One UAV's node: no C++ compiler, no torch, no plotting.
FROM ros:jazzy-ros-core AS companion
COPY --from=build /opt/python/flight /opt/python/flight
COPY --from=build /opt/muav_mec /opt/muav_mec
COPY docker/entrypoint.sh /entrypoint.sh
ENV PYTHONPATH=/opt/python/flight HOME=/tmp
# Compiled for the architecture and not for the building computer's CPU, or a drone would compile it again.
ENV NUMBA_CPU_NAME=generic MUAV_MEC_CACHE=/tmp/compiled
RUN MUAV_MEC_CACHE=/opt/compiled /entrypoint.sh muav-mec compile \
    && install -d -o 1000 -g 1000 /data
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["/entrypoint.sh"]
CMD ["muav-mec", "--help"]


# The ground server and the simulator, with RViz, rosbag and `muav-mec plot`.
FROM ros:jazzy-ros-base AS ground
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ros-jazzy-rviz2 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/python /opt/python
COPY --from=build /opt/muav_mec /opt/muav_mec
COPY docker/entrypoint.sh /entrypoint.sh
ENV PYTHONPATH=/opt/python/flight:/opt/python/plot HOME=/tmp
# Compiled for the architecture and not for the building computer's CPU, or a drone would compile it again.
ENV NUMBA_CPU_NAME=generic MUAV_MEC_CACHE=/tmp/compiled
RUN MUAV_MEC_CACHE=/opt/compiled /entrypoint.sh muav-mec compile \
    && install -d -o 1000 -g 1000 /data
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["/entrypoint.sh"]
CMD ["muav-mec", "--help"]
