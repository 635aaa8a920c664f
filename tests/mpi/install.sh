# shellcheck shell=bash disable=SC2154
# What the MPI tests need. tests/install reads this.
mpi_packages=(gfortran libopenmpi-dev openmpi-bin)
if ! dpkg -s "${mpi_packages[@]}" >/dev/null 2>&1; then
  as_root apt-get -qq update
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${mpi_packages[@]}"
fi
# The builds whose names begin with "external" are empty.
once micromamba create -qy -p "$cache/mpich" -c conda-forge 'mpich=4.3.2=h*'
once wheels mpi4py --only-binary :all: mpi4py==4.1.1
