// What the MPI test programs share.
#pragma once
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition), _exit(99)

static int rank, size;

static inline void begin(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
}
