// The layout of a capture: CUPTI's records as it delivered them, each behind this header and
// followed by the string that it points to. A header with no record ends a buffer.
#pragma once
#include <stdint.h>

struct captured {
  uint32_t record_bytes;
  uint32_t name_bytes;  // with the final zero
};
