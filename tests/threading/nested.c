// Regions inside regions, some of them serial, then a league of teams, then a forked child's
// region.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int visits;

static void visit(int threads) {
#pragma omp parallel num_threads(threads)
  __sync_fetch_and_add(&visits, 1);
}

int main(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  {
    visit(2);
#pragma omp task
    visit(1);
  }
#pragma omp teams distribute num_teams(2)
  for (int i = 0; i < 2; i++) __sync_fetch_and_add(&visits, 1);
  if (fork() == 0) {
    visit(2);
    exit(0);
  }
  wait(NULL);
  printf("%d\n", visits);
}
