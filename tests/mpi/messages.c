// Three ranks, and every way to a wrong arrow. Rank 1 receives all the messages. No two have the
// same size, which runs from 1 to 28, so an arrow is right if its ends agree on that.
#include "job.h"

static char out[64], in[4][64];

static void send(int from, int bytes, int tag) {
  if (rank == from) MPI_Send(out, bytes, MPI_BYTE, 1, tag, WORLD);
}

static void post(int slot, int source, int tag, MPI_Request* requests) {
  MPI_Irecv(in[slot], 64, MPI_BYTE, source, tag, WORLD, &requests[slot]);
}

static void receive(int source, int tag) {
  if (rank == 1) MPI_Recv(in[0], 64, MPI_BYTE, source, tag, WORLD, MPI_STATUS_IGNORE);
}

static void completed_backwards(void) {
  for (int bytes = 1; bytes <= 4; bytes++) send(0, bytes, 1);
  if (rank != 1) return;
  MPI_Request requests[4];
  post(0, 0, 1, requests);
  post(1, MPI_ANY_SOURCE, 1, requests);
  post(2, 0, MPI_ANY_TAG, requests);
  post(3, 0, 1, requests);
  for (int slot = 3; slot >= 0; slot--) MPI_Wait(&requests[slot], MPI_STATUS_IGNORE);
}

static void tags_overtake(void) {
  MPI_Request requests[2];
  if (rank == 0) {
    MPI_Isend(out, 5, MPI_BYTE, 1, 2, WORLD, &requests[0]);
    MPI_Issend(out, 6, MPI_BYTE, 1, 3, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  receive(0, 3);
  receive(0, 2);
}

static void cancelled(void) {
  if (rank == 1) {
    MPI_Request request;
    MPI_Status status;
    int flag;
    post(0, 0, 4, &request);
    for (int poll = 0; poll < 20; poll++) MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag);
  }
  MPI_Barrier(WORLD);
  send(0, 7, 4);
  receive(0, 4);
}

static void each_way_to_complete(void) {
  for (int way = 0; way < 5; way++) {
    send(0, 8 + 2 * way, 5);
    send(2, 9 + 2 * way, 5);
    if (rank != 1) continue;
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    post(1, 2, 5, requests);
    post(2, 0, 5, requests);
    while (requests[1] != MPI_REQUEST_NULL || requests[2] != MPI_REQUEST_NULL) {
      int flag, count, indices[3];
      if (way == 0) MPI_Waitany(3, requests, indices, MPI_STATUS_IGNORE);
      if (way == 1) MPI_Waitsome(3, requests, &count, indices, MPI_STATUSES_IGNORE);
      if (way == 2) MPI_Testany(3, requests, indices, &flag, MPI_STATUS_IGNORE);
      if (way == 3) MPI_Testsome(3, requests, &count, indices, MPI_STATUSES_IGNORE);
      if (way == 4) MPI_Testall(3, requests, &flag, MPI_STATUSES_IGNORE);
    }
  }
}

static void persistent(void) {
  MPI_Request requests[2];
  if (rank == 1) MPI_Recv_init(in[0], 64, MPI_BYTE, 2, 6, WORLD, requests);
  for (int bytes = 18; bytes <= 19 && rank != 0; bytes++) {
    if (rank == 2) MPI_Send_init(out, bytes, MPI_BYTE, 1, 6, WORLD, requests);
    MPI_Startall(1, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    if (rank == 2 || bytes == 19) MPI_Request_free(requests);
  }
}

static void claimed(void) {
  for (int bytes = 20; bytes <= 21; bytes++) send(0, bytes, 7);
  if (rank != 1) return;
  MPI_Message first, second;
  MPI_Request request;
  MPI_Mprobe(MPI_ANY_SOURCE, 7, WORLD, &first, MPI_STATUS_IGNORE);
  MPI_Mprobe(0, 7, WORLD, &second, MPI_STATUS_IGNORE);
  MPI_Mrecv(in[0], 64, MPI_BYTE, &second, MPI_STATUS_IGNORE);
  MPI_Imrecv(in[0], 64, MPI_BYTE, &first, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// From the world's rank 0, with one tag, and received in the opposite order.
static void other_communicators(void) {
  MPI_Comm reversed, copy, late_copy, half, bridge;
  MPI_Request requests[4];
  MPI_Comm_split(WORLD, rank == 2 ? MPI_UNDEFINED : 0, -rank, &reversed);
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_idup(WORLD, &late_copy, requests);
  MPI_Wait(requests, MPI_STATUS_IGNORE);
  MPI_Comm_split(WORLD, rank == 0, rank, &half);
  MPI_Intercomm_create(half, 0, WORLD, rank == 0, 99, &bridge);
  MPI_Comm all[] = {reversed, copy, late_copy, bridge};
  int to[] = {0, 1, 1, 0}, from[] = {1, 0, 0, 0};
  for (int i = 0; i < 4 && rank == 0; i++)
    MPI_Isend(out, 22 + i, MPI_BYTE, to[i], 8, all[i], &requests[i]);
  if (rank == 0) MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  for (int i = 3; i >= 0 && rank == 1; i--)
    MPI_Recv(in[0], 64, MPI_BYTE, from[i], 8, all[i], MPI_STATUS_IGNORE);
  MPI_Comm_free(&copy);
}

static void errors_and_nobody(void) {
  MPI_Comm lenient;
  MPI_Comm_dup(WORLD, &lenient);
  MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
  CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, 1, 9, lenient) != MPI_SUCCESS);
  CHECK(MPI_Send(out, 1, MPI_BYTE, size, 9, lenient) != MPI_SUCCESS);
  if (rank == 0) MPI_Send(out, 26, MPI_BYTE, 1, 9, lenient);
  if (rank == 1) MPI_Recv(in[0], 64, MPI_BYTE, 0, 9, lenient, MPI_STATUS_IGNORE);

  MPI_Status status;
  int to = rank == 2 ? 1 : MPI_PROC_NULL, from = rank == 1 ? MPI_ANY_SOURCE : MPI_PROC_NULL;
  MPI_Sendrecv(out, 27, MPI_BYTE, to, 10, in[0], 64, MPI_BYTE, from, 10, WORLD, &status);
  CHECK(status.MPI_SOURCE == (rank == 1 ? 2 : MPI_PROC_NULL));
  if (rank == 1) MPI_Sendrecv_replace(out, 7, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, &status);
}

int main(void) {
  void (*cases[])(void) = {completed_backwards,  tags_overtake,    cancelled,
                           each_way_to_complete, persistent,       claimed,
                           other_communicators,  errors_and_nobody};
  begin();
  for (unsigned i = 0; i < sizeof cases / sizeof *cases; i++) {
    cases[i]();
    MPI_Barrier(WORLD);
  }
  MPI_Finalize();
}
