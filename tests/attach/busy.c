// Usage: busy COUNTERS ROLE.... Has a thread for each role, which counts its rounds in the file.
// It exits with 99 if a call fails, a register changes, or a signal is left blocked.
#include "../programs/markers.h"
// That header chooses the features of those below.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>

static const struct timespec NAP = {0, 20000000};
static volatile uint64_t* counters;
static char** roles;

// Blocks that are too large for the thread's cache take the arena's lock.
static void allocate(void) {
  void* volatile blocks[16];
  for (int i = 0; i < 16; i++) CHECK(blocks[i] = malloc(24 + 700 * i));
  for (int i = 0; i < 16; i++) free(blocks[i]);
}

static void load(void) {
  void* library = dlopen("libresolv.so.2", RTLD_NOW);
  CHECK(library && !dlclose(library));
}

// Keeps values in vector registers, the flags and errno for as long as it can.
static void compute(void) {
  volatile double seed = 1;
  double a = seed, b = 2 * seed, c = 3 * seed;
  errno = EDOM;
  for (int i = 0; i < 100000; i++) a += 1, b += 2, c += 3;
  CHECK(a == 100001 && b == 200002 && c == 300003 && *(volatile int*)&errno == EDOM);
}

// To open what is open already, the loader asserts that no other library is half loaded.
static void spawn(void) {
  pid_t child = fork();
  if (!child) dlopen("libc.so.6", RTLD_NOW), load(), _exit(0);
  CHECK(status_of(child) == 0);
}

// The handler runs on top of malloc, in code that is the program's own.
static void on_timer(int signal) {
  for (volatile int spin = 0; spin < 20000; spin++) continue;
}

static void interrupted(void) {
  static int is_armed;
  if (!is_armed++) {
    signal(SIGPROF, on_timer);
    CHECK(!setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL));
  }
  allocate();
}

static void wait_for_events(void) {
  int events = epoll_create1(0);
  CHECK(epoll_wait(events, &(struct epoll_event){0}, 1, 20) == 0 && !close(events));
}

static void wait_for_signal(void) {
  sigset_t none;
  CHECK(!sigemptyset(&none) && sigtimedwait(&none, NULL, &NAP) < 0 && errno == EAGAIN);
}

static void receive(void) {
  int pair[2];
  struct timeval patience = {0, 20000};
  CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
  CHECK(!setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience));
  CHECK(recv(pair[0], pair, 1, 0) < 0 && errno == EAGAIN && !close(pair[0]) && !close(pair[1]));
}

static void sleep_fully(void) {
  struct timespec before, after;
  clock_gettime(CLOCK_MONOTONIC, &before);
  CHECK(!nanosleep(&NAP, NULL) && !poll(NULL, 0, 20));
  clock_gettime(CLOCK_MONOTONIC, &after);
  CHECK((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec >= 40000000);
}

static void* play(void* index) {
  const struct {
    const char* name;
    void (*round)(void);
  } all[] = {{"malloc", allocate},     {"dlopen", load},
             {"compute", compute},     {"fork", spawn},
             {"handler", interrupted}, {"epoll_wait", wait_for_events},
             {"recv", receive},        {"sigtimedwait", wait_for_signal},
             {"sleep", sleep_fully}};
  int role = 0;
  while (strcmp(all[role].name, roles[(long)index])) role++;
  for (sigset_t mask;; counters[(long)index]++) {
    all[role].round();
    if (counters[(long)index] % 16) continue;
    ranges(all[role].name, 1);
    CHECK(!sigprocmask(SIG_BLOCK, NULL, &mask) && !sigismember(&mask, SIGTERM));
  }
}

int main(int argc, char** argv) {
  int file = open(argv[1], O_RDWR | O_CREAT, 0600);
  CHECK(!ftruncate(file, 8 * (argc - 2)));
  counters = mmap(NULL, 8 * (argc - 2), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  roles = argv + 2;
  for (long i = 1; i < argc - 2; i++) CHECK(!pthread_create(&(pthread_t){0}, NULL, play, (void*)i));
  puts("ok"), fflush(stdout);
  play(0);
}
