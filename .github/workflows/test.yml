name: test
on: [push, pull_request]

jobs:
  distribution:
    strategy:
      fail-fast: false
      matrix:
        distro: [jazzy, lyrical]
    runs-on: ubuntu-latest
    container:
      image: ros:${{ matrix.distro }}-ros-base
      # The tests make network namespaces.
      options: --privileged
    env:
      APRILCAM_REQUIRE_ROS: "1"
    steps:
      - uses: actions/checkout@v4
      - name: Install dependencies
        run: |
          apt-get update
          rosdep update --rosdistro ${{ matrix.distro }}
          rosdep install --from-paths . --ignore-src -y --rosdistro ${{ matrix.distro }}
          apt-get install -y poppler-utils ros-${{ matrix.distro }}-apriltag-ros
      - name: Test
        shell: bash
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          ./run test

  wheels:
    strategy:
      fail-fast: false
      matrix:
        wheels: ["", jazzy]
    runs-on: ubuntu-24.04
    env:
      APRILCAM_WHEELS: ${{ matrix.wheels }}
    steps:
      - uses: actions/checkout@v4
      - run: ./run test
