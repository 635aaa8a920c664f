"""What pair.F90 does, with the library loaded long after the start."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
numbers, total = array("i", [7] * 3), array("i", [0] * 3)
if world.rank == 0:
    world.Send(numbers, dest=1, tag=5)
else:
    world.Irecv(numbers, source=MPI.ANY_SOURCE, tag=5).Wait()
world.Allreduce(numbers, total)
assert list(total) == [14] * 3
