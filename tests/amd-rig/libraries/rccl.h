// The part of RCCL's interface that the stand-in has.
#pragma once
#include <cstddef>

typedef struct ihipStream_t* hipStream_t;
typedef struct ncclComm* ncclComm_t;
struct ncclUniqueId {
  char bytes[128];
};
enum ncclResult_t { ncclSuccess, ncclInvalidArgument = 4, ncclInvalidUsage };
enum ncclRedOp_t { ncclSum, ncclProd, ncclMax, ncclMin, ncclAvg };
enum ncclDataType_t {
  ncclInt8,
  ncclUint8,
  ncclInt32,
  ncclUint32,
  ncclInt64,
  ncclUint64,
  ncclFloat16,
  ncclFloat32,
  ncclFloat64,
  ncclBfloat16
};

extern "C" {
ncclResult_t ncclGetUniqueId(ncclUniqueId*);
ncclResult_t ncclCommInitRank(ncclComm_t*, int ranks, ncclUniqueId, int rank);
ncclResult_t ncclCommCount(ncclComm_t, int* ranks);
ncclResult_t ncclCommUserRank(ncclComm_t, int* rank);
ncclResult_t ncclCommCuDevice(ncclComm_t, int* device);
ncclResult_t ncclCommDestroy(ncclComm_t);
ncclResult_t ncclGroupStart();
ncclResult_t ncclGroupEnd();
ncclResult_t ncclAllReduce(const void* in, void* out, size_t count, ncclDataType_t, ncclRedOp_t,
                           ncclComm_t, hipStream_t);
ncclResult_t ncclAllGather(const void* in, void* out, size_t count_in, ncclDataType_t, ncclComm_t,
                           hipStream_t);
ncclResult_t ncclReduceScatter(const void* in, void* out, size_t count_out, ncclDataType_t,
                               ncclRedOp_t, ncclComm_t, hipStream_t);
ncclResult_t ncclBroadcast(const void* in, void* out, size_t count, ncclDataType_t, int root,
                           ncclComm_t, hipStream_t);
ncclResult_t ncclReduce(const void* in, void* out, size_t count, ncclDataType_t, ncclRedOp_t,
                        int root, ncclComm_t, hipStream_t);
ncclResult_t ncclAllToAll(const void* in, void* out, size_t count_per_rank, ncclDataType_t,
                          ncclComm_t, hipStream_t);
ncclResult_t ncclSend(const void* in, size_t count, ncclDataType_t, int peer, ncclComm_t,
                      hipStream_t);
ncclResult_t ncclRecv(void* out, size_t count, ncclDataType_t, int peer, ncclComm_t, hipStream_t);
}
