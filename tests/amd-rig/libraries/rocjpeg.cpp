// A stand-in librocjpeg.so.1, which decodes nothing.
#include "api_table.h"
#include "decoders.h"

static int create(void** handle) { return *handle = new char, 0; }
static int create_decoder(int, int, void** decoder) { return create(decoder); }
static int decode(void*, void*, const void*, void*) { return 0; }
static int destroy(void* handle) { return delete (char*)handle, 0; }

#define FUNCTIONS(F)                  \
  F(0, rocJpegStreamCreate, create)   \
  F(2, rocJpegStreamDestroy, destroy) \
  F(3, rocJpegCreate, create_decoder) \
  F(4, rocJpegDestroy, destroy)       \
  F(6, rocJpegDecode, decode)
API_TABLE("rocjpeg", 10000, 9, FUNCTIONS)
