// A stand-in librccl.so.1. No data moves and no peer is contacted. As in the real library, an
// operation launches one kernel on its stream, and a group launches one when it ends.
#include "rccl.h"

#include <hip/hip_runtime_api.h>

#include <optional>
#include <tuple>

#include "api_table.h"

struct ncclComm {
  int ranks, rank, device;
};

void launch_collective(hipStream_t);  // rccl_kernel.hip

namespace {
thread_local int open_groups;
thread_local std::optional<hipStream_t> waiting;

ncclResult_t launch_unless_grouped() {
  if (waiting && !open_groups) launch_collective(*waiting), waiting.reset();
  return ncclSuccess;
}
const auto enqueue = [](auto... arguments) {
  waiting = std::get<hipStream_t>(std::tuple(arguments...));
  return launch_unless_grouped();
};
ncclResult_t group_start() { return open_groups++, ncclSuccess; }
ncclResult_t group_end() {
  if (!open_groups) return ncclInvalidUsage;
  open_groups--;
  return launch_unless_grouped();
}

ncclResult_t unique_id(ncclUniqueId* id) { return *id = {"simulated"}, ncclSuccess; }
ncclResult_t create(ncclComm_t* comm, int ranks, ncclUniqueId, int rank) {
  int device;
  if (rank < 0 || rank >= ranks || hipGetDevice(&device)) return ncclInvalidArgument;
  *comm = new ncclComm{ranks, rank, device};
  return ncclSuccess;
}
ncclResult_t destroy(ncclComm_t comm) { return delete comm, ncclSuccess; }
template <int ncclComm::* member>
ncclResult_t query(ncclComm_t comm, int* out) {
  if (!comm) return ncclInvalidArgument;
  *out = comm->*member;
  return ncclSuccess;
}
}  // namespace

#define FUNCTIONS(F)                                \
  F(0, ncclAllGather, enqueue)                      \
  F(1, ncclAllReduce, enqueue)                      \
  F(2, ncclAllToAll, enqueue)                       \
  F(4, ncclBroadcast, enqueue)                      \
  F(6, ncclReduce, enqueue)                         \
  F(7, ncclReduceScatter, enqueue)                  \
  F(9, ncclSend, enqueue)                           \
  F(10, ncclRecv, enqueue)                          \
  F(13, ncclGroupStart, group_start)                \
  F(14, ncclGroupEnd, group_end)                    \
  F(16, ncclGetUniqueId, unique_id)                 \
  F(17, ncclCommInitRank, create)                   \
  F(21, ncclCommDestroy, destroy)                   \
  F(27, ncclCommCount, query<&ncclComm::ranks>)     \
  F(28, ncclCommCuDevice, query<&ncclComm::device>) \
  F(29, ncclCommUserRank, query<&ncclComm::rank>)
API_TABLE("rccl", 22105, 37, FUNCTIONS)
