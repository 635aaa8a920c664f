// Usage: steady SECONDS. Makes every kind of marker, with ever new payloads. Prints the peak memory
// (kB) here and in the recorder after a quarter of the time and at the end, and then the rounds.
#define NVTX
#include "markers.h"

#include <time.h>

int main(int argc, char** argv) {
  nvtxEventAttributes_t event = {NVTX_VERSION, sizeof event, .payloadType = NVTX_PAYLOAD_TYPE_INT64,
                                 .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                 .message.ascii = "numbered"};
  time_t began = time(NULL);
  for (int quarters = 1; quarters <= 4; quarters += 3) {
    for (; time(NULL) - began <= atoi(argv[1]) * quarters / 4; event.payload.llValue++) {
      nvtxRangePushEx(&event), ranges("plain", 10), mark("mark"), stop(start("started")), pop();
      if (event.payload.llValue % 100 == 0) usleep(100);
    }
    printf("%ld %ld\n", status_field(getpid(), "VmHWM:") - status_field(getpid(), "RssShmem:"),
           status_field(getppid(), "VmHWM:") - status_field(getppid(), "RssShmem:"));
  }
  printf("%lld\n", (long long)event.payload.llValue);
}
