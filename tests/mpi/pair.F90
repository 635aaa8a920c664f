! One message and one sum, through the binding that the build chooses.
program pair
#if defined(F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: request
#elif defined(MODULE)
  use mpi
  implicit none
  integer :: request
#else
  implicit none
  include 'mpif.h'
  integer :: request
#endif
  integer :: rank, error, numbers(3), total(3)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  numbers = 7
  if (rank == 0) then
    call MPI_Send(numbers, 3, MPI_INTEGER, 1, 5, MPI_COMM_WORLD, error)
  else
    call MPI_Irecv(numbers, 3, MPI_INTEGER, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  end if
  call MPI_Allreduce(numbers, total, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (any(total /= 14)) stop 99
  call MPI_Finalize(error)
end program
