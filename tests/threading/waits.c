// Takes a free mutex 1,000 times, and waits once in each way. Prints the mutex's address, and the
// library that its calls of pthread_mutex_lock go to.
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static _Atomic int step, waiter;

// Returns once the other thread has begun that step and sleeps in it.
static void await_sleep(int wanted) {
  while (step != wanted) usleep(100);
  char path[64], status[256] = "";
  sprintf(path, "/proc/self/task/%d/stat", waiter);
  while (!strstr(status, ") S")) {
    FILE* file = fopen(path, "r");
    assert(fgets(status, sizeof status, file));
    fclose(file);
  }
}

static void* wait_in_turn(void* result) {
  struct timespec past = {0};
  waiter = gettid();
  assert(pthread_mutex_timedlock(&mutex, &past) == ETIMEDOUT);
  assert(pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, &past) == ETIMEDOUT);
  step = 1;
  assert(pthread_mutex_lock(&mutex) == 0);
  step = 2;
  assert(pthread_rwlock_rdlock(&rwlock) == 0);
  pthread_rwlock_unlock(&rwlock);
  pthread_barrier_wait(&barrier);
  while (step != 3);
  step = 4;
  assert(pthread_rwlock_wrlock(&rwlock) == 0);
  return result;
}

int main(void) {
  for (int i = 0; i < 1000; i++) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
  }
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_mutex_lock(&mutex);
  pthread_rwlock_wrlock(&rwlock);
  pthread_t thread;
  pthread_create(&thread, NULL, wait_in_turn, &thread);
  await_sleep(1);
  pthread_mutex_unlock(&mutex);
  await_sleep(2);
  pthread_rwlock_unlock(&rwlock);
  pthread_barrier_wait(&barrier);
  pthread_rwlock_rdlock(&rwlock);
  step = 3;
  await_sleep(4);
  pthread_rwlock_unlock(&rwlock);
  void* result;
  assert(pthread_join(thread, &result) == 0 && result == &thread);

  Dl_info info;
  dladdr(pthread_mutex_lock, &info);
  printf("%p %s\n", (void*)&mutex, basename(info.dli_fname));
  return 0;
}
