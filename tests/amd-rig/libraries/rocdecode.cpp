// A stand-in librocdecode.so.1, which decodes nothing.
#include "api_table.h"
#include "decoders.h"

static int create(void** decoder, void*) { return *decoder = new char, 0; }
static int decode(void*, void*) { return 0; }
static int destroy(void* decoder) { return delete (char*)decoder, 0; }

#define FUNCTIONS(F)                  \
  F(3, rocDecCreateDecoder, create)   \
  F(4, rocDecDestroyDecoder, destroy) \
  F(6, rocDecDecodeFrame, decode)
API_TABLE("rocdecode", 10000, 16, FUNCTIONS)
