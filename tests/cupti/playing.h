// For programs that play the driver's part, linked against the simulated CUPTI.
#pragma once
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

void simulate_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);

static void inject(void) {
  ((int (*)(void))dlsym(dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_LAZY),
                        "InitializeInjection"))();
}

// The context is 40, which the simulated library also gives as the id of its default stream.
static void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_ApiCallbackSite site,
                      uint32_t correlation, const void* parameters) {
  int status = 0;
  simulate_callback(domain, id,
                    &(CUpti_CallbackData){.callbackSite = site,
                                          .correlationId = correlation,
                                          .functionParams = parameters,
                                          .functionReturnValue = &status,
                                          .context = (CUcontext)40});
}

#define SITE(api, name, site, correlation, ...)                                             \
  call_back(CUPTI_CB_DOMAIN_##api##_API, CUPTI_##api##_TRACE_CBID_##name, CUPTI_API_##site, \
            correlation, (uint64_t[8]){__VA_ARGS__})
#define CALL(api, name, correlation, ...)            \
  (SITE(api, name, ENTER, correlation, __VA_ARGS__), \
   SITE(api, name, EXIT, correlation, __VA_ARGS__))
