// Usage: collectives [RANK]. One of 4 ranks (1 by default) calls each RCCL operation once,
// each with its own count and type.
#include <hip/hip_runtime_api.h>

#include "../libraries/rccl.h"
#include "try.h"

int main(int argc, char** argv) {
  int ranks = 4, rank = argc > 1 ? atoi(argv[1]) : 1;
  ncclUniqueId id;
  ncclComm_t comm;
  hipStream_t stream;
  void *in, *out;
  TRY(hipStreamCreate(&stream));
  TRY(hipMalloc(&in, 1 << 20));
  TRY(hipMalloc(&out, 1 << 20));
  TRY(ncclGetUniqueId(&id));
  TRY(ncclCommInitRank(&comm, ranks, id, rank));
  TRY(ncclCommCount(comm, &ranks));
  TRY(ncclCommUserRank(comm, &rank));
  TRY(ncclAllReduce(in, out, 1000, ncclFloat32, ncclSum, comm, stream));
  TRY(ncclAllGather(in, out, 3000, ncclFloat16, comm, stream));
  TRY(ncclReduceScatter(in, out, 5000, ncclBfloat16, ncclAvg, comm, stream));
  TRY(ncclBroadcast(in, out, 7000, ncclInt8, 2, comm, stream));
  TRY(ncclReduce(in, out, 1100, ncclFloat64, ncclMax, 3, comm, stream));
  TRY(ncclAllToAll(in, out, 1300, ncclInt32, comm, stream));
  TRY(ncclGroupStart());
  TRY(ncclSend(in, 1700, ncclInt64, (rank + 1) % ranks, comm, stream));
  TRY(ncclRecv(out, 1900, ncclUint8, (rank + ranks - 1) % ranks, comm, stream));
  TRY(ncclGroupEnd());
  TRY(hipStreamSynchronize(stream));
  TRY(ncclCommDestroy(comm));
  TRY(hipFree(in));
  TRY(hipFree(out));
  TRY(hipStreamDestroy(stream));
  printf("rank %d of %d\n", rank, ranks);
}
