// Cancels a thread that is in pthread_join. Its destructors must still run.
#include <pthread.h>
#include <unistd.h>

#include <cstdio>

struct Farewell {
  ~Farewell() { std::puts("unwound"); }
};

static void* sleep_for_ever(void*) {
  for (;;) pause();
}

static void* join(void* sleeper) {
  Farewell farewell;
  pthread_cancel(pthread_self());
  pthread_join(*static_cast<pthread_t*>(sleeper), nullptr);
  return nullptr;
}

int main() {
  pthread_t sleeper, joiner;
  pthread_create(&sleeper, nullptr, sleep_for_ever, nullptr);
  pthread_create(&joiner, nullptr, join, &sleeper);
  void* result;
  pthread_join(joiner, &result);
  return result != PTHREAD_CANCELED;
}
