// Tasks that depend on each other, nest deeply, and are detached.
#include <omp.h>
#include <stdio.h>

static int descend(int depth) {
  int below = 0;
  if (depth > 0) {
#pragma omp task shared(below)
    below = descend(depth - 1) + 1;
#pragma omp taskwait
  }
  return below;
}

int main(void) {
  int value = 0, depth = 0, is_created = 0;
#pragma omp parallel num_threads(2)
#pragma omp master
  {
#pragma omp taskgroup
    {
      // The first lasts until the second exists, or the runtime would see no dependence.
#pragma omp task depend(out : value)
      {
        while (!__atomic_load_n(&is_created, __ATOMIC_ACQUIRE));
        value = 1;
      }
#pragma omp task depend(in : value)
      value++;
      __atomic_store_n(&is_created, 1, __ATOMIC_RELEASE);
    }
    depth = descend(300);
#pragma omp taskloop num_tasks(4)
    for (int i = 0; i < 8; i++) __sync_fetch_and_add(&value, 1);
    omp_event_handle_t event;
#pragma omp task detach(event)
    value += 100;
    omp_fulfill_event(event);
#pragma omp taskwait
  }
  printf("%d %d\n", value, depth);
}
