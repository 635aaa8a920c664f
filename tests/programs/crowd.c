// 200 threads are inside a range at the same moment.
#include "markers.h"

static pthread_barrier_t all_inside;

static void* work(void* unused) {
  return push("inside"), pthread_barrier_wait(&all_inside), pop(), NULL;
}

int main(void) {
  pthread_barrier_init(&all_inside, NULL, 200);
  in_threads(200, work);
}
