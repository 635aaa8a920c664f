// Turns the words of a script's line into a structure. README.md lists their forms.
#pragma once
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static uint64_t boot_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * 1000000000ull + now.tv_nsec;
}

// A replay is faster than the run was. This waits until the first of the words' times is after
// `then`.
static void keep_pace(const char* words, uint64_t then) {
  const char* time = strstr(words, " -");
  while (time && boot_time() < then + strtoull(time + 2, NULL, 16)) usleep(100);
}

static uint64_t word_from(const char* text, uint64_t now) {
  uint64_t* pointer;
  switch (*text) {
    case '-':
      return now - strtoull(text + 1, NULL, 16);
    case '&':
      *(pointer = malloc(sizeof *pointer)) = strtoull(text + 1, NULL, 16);
      return (uintptr_t)pointer;
    case '"':
      return (uintptr_t)strdup(text + 1);
    case 'p':
      return getpid();
    default:
      return strtoull(text, NULL, 16);
  }
}

// The structure ends where readable memory does, so that a read beyond its size crashes.
static void* payload_from(char* words) {
  uint64_t now = boot_time();
  size_t page = getpagesize(), count = (strtoull(words, NULL, 16) + 7) / 8;
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + page, page, PROT_NONE);
  uint64_t* payload = (uint64_t*)(pages + page) - count;
  for (size_t i = 0; i < count && words; i++) payload[i] = word_from(strsep(&words, " "), now);
  return payload;
}
