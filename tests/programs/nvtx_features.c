// Domains, the three kinds of string, payloads, categories and names.
#define NVTX
#include "markers.h"

static nvtxEventAttributes_t event;

static nvtxEventAttributes_t* named(const char* name) {
  event = (nvtxEventAttributes_t){NVTX_VERSION, sizeof event,
                                  .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = name};
  return &event;
}

#define PAYLOAD(type, field, value)                                                  \
  named(#type)->payloadType = NVTX_PAYLOAD_TYPE_##type, event.payload.field = value, \
  nvtxMarkEx(&event)

static void* worker(void* unused) {
  nvtxResourceAttributes_t self = {NVTX_VERSION,
                                   sizeof self,
                                   NVTX_RESOURCE_TYPE_GENERIC_THREAD_NATIVE,
                                   {.ullValue = gettid()},
                                   NVTX_MESSAGE_TYPE_ASCII,
                                   {"as a resource"}};
  nvtxDomainResourceDestroy(nvtxDomainResourceCreate(NULL, &self));
  return mark("worker"), NULL;
}

int main(void) {
  nvtxNameOsThreadW(gettid(), L"main ☃");
  in_threads(1, worker);

  // Each domain has its own stack, so these two cross.
  nvtxDomainHandle_t io = nvtxDomainCreateA("io");
  CHECK(io == nvtxDomainCreateW(L"io"));
  CHECK(nvtxRangePushW(L"wide é\U0001F600") == 0);
  named(NULL)->messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(io, "registered");
  usleep(100);
  CHECK(nvtxDomainRangePushEx(io, &event) == 0);
  usleep(100), pop(), usleep(100);
  nvtxDomainRangePop(io);

  nvtxDomainNameCategoryA(io, 7, "reads");
  named("in a category")->category = 7;
  event.colorType = NVTX_COLOR_ARGB, event.color = 0xff0000ff;
  nvtxDomainRangeEnd(io, nvtxDomainRangeStartEx(io, &event));
  named("numbered category")->category = 7;
  nvtxRangePushEx(&event), pop();
  nvtxMarkW((wchar_t[]){'a', 0xd800, 0});

  PAYLOAD(UNSIGNED_INT64, ullValue, 1ull << 62);
  PAYLOAD(INT64, llValue, -5000000000);
  PAYLOAD(DOUBLE, dValue, 0.1);
  PAYLOAD(UNSIGNED_INT32, uiValue, 4000000000);
  PAYLOAD(INT32, iValue, -7);
  PAYLOAD(FLOAT, fValue, 2.5);
  nvtxDomainDestroy(io);
}
