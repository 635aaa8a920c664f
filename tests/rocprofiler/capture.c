// A rocprofiler-sdk tool that writes the library's callbacks to the file $CAPTURE, as a script for
// simulated.c. It is compiled against the real headers, and so knows no offset by heart.
// With -DFORCED it starts the library itself when it is loaded, as PyTorch's tool may.
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KIND(name) ROCPROFILER_CALLBACK_TRACING_##name
#define DATA(name) rocprofiler_callback_tracing_##name##_data_t
#define WORD(type, member) (offsetof(type, member) / 8)

typedef rocprofiler_callback_tracing_record_t Record;
enum { MAX_KINDS = 64, MAX_WORDS = 64, MAX_OPERATIONS = 1024 };
// How a word is written: the first character of its form.
enum { PLAIN, TIME = '-', POINTER = '&', TEXT = '"' };

static FILE* script;

static void write_words(const uint64_t* words, const char* forms) {
  struct timespec now;
  clock_gettime(CLOCK_BOOTTIME, &now);
  size_t count = (words[0] + 7) / 8;
  while (!words[count - 1]) count--;
  for (size_t i = 0; i < count; i++) {
    const char* text = (const char*)words[i];
    switch (words[i] ? forms[i] : PLAIN) {
      case TIME:
        fprintf(script, " -%" PRIx64, now.tv_sec * 1000000000 + now.tv_nsec - words[i]);
        break;
      case POINTER:
        fprintf(script, " &%" PRIx64, *(const uint64_t*)words[i]);
        break;
      case TEXT:  // A code object's folder says nothing but where the capture was made.
        fprintf(script, " \"%s", strrchr(text, '/') ? strrchr(text, '/') + 1 : text);
        break;
      default:
        fprintf(script, " %" PRIx64, words[i]);
    }
  }
  fputc('\n', script);
}

static int argument(rocprofiler_callback_tracing_kind_t kind, rocprofiler_tracing_operation_t op,
                    uint32_t number, const void* address, int32_t indirection, const char* type,
                    const char* name, const char* text, int32_t followed, void* unused) {
  fprintf(script, "argument %s %s\n", name, text);
  return 0;
}

static void find_forms(Record record, const char* operation, char* forms) {
  if (record.kind == KIND(KERNEL_DISPATCH)) {
    forms[WORD(DATA(kernel_dispatch), start_timestamp)] = TIME;
    forms[WORD(DATA(kernel_dispatch), end_timestamp)] = TIME;
  } else if (record.kind == KIND(MEMORY_COPY)) {
    forms[WORD(DATA(memory_copy), start_timestamp)] = TIME;
    forms[WORD(DATA(memory_copy), end_timestamp)] = TIME;
  } else if (record.kind == KIND(CODE_OBJECT) && record.operation == ROCPROFILER_CODE_OBJECT_LOAD) {
    forms[WORD(DATA(code_object_load), uri)] = TEXT;
  } else if (record.kind == KIND(CODE_OBJECT) &&
             record.operation == ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER) {
    forms[WORD(DATA(code_object_kernel_symbol_register), kernel_name)] = TEXT;
  }
#define OUTPUT(call, member) \
  if (!strcmp(operation, #call)) forms[WORD(DATA(hip_api), args.call.member)] = POINTER
  OUTPUT(hipMalloc, ptr);
  OUTPUT(hipHostMalloc, ptr);
  OUTPUT(hipStreamEndCapture, pGraph);
  OUTPUT(hipGraphInstantiate, pGraphExec);
}

static void callback(Record record, rocprofiler_user_data_t* slot, void* unused) {
  static char is_named[MAX_KINDS][MAX_OPERATIONS];
  static uint64_t slots;
  const char* name = "unnamed";
  char forms[MAX_WORDS] = {0};
  rocprofiler_query_callback_tracing_kind_operation_name(record.kind, record.operation, &name,
                                                         NULL);
  find_forms(record, name, forms);

  flockfile(script);
  if (!is_named[record.kind][record.operation])
    fprintf(script, "operation %d %d %s\n", record.kind, record.operation, name);
  is_named[record.kind][record.operation] = 1;
  if (!slot->value) slot->value = ++slots;
  if (record.kind == KIND(HIP_RUNTIME_API) && record.phase == ROCPROFILER_CALLBACK_PHASE_ENTER)
    rocprofiler_iterate_callback_tracing_kind_operation_args(record, argument, 0, NULL);
  fprintf(script, "callback %d %d %d %" PRIu64, record.kind, record.operation, record.phase,
          slot->value);
  write_words(record.payload, forms);
  funlockfile(script);
}

static rocprofiler_status_t agents(rocprofiler_agent_version_t version, const void** list,
                                   size_t count, void* unused) {
  for (size_t i = 0; i < count; i++)
    fputs("agent", script), write_words(list[i], (char[MAX_WORDS]){0});
  return ROCPROFILER_STATUS_SUCCESS;
}

static void registered(rocprofiler_intercept_table_t library, uint64_t version, uint64_t instance,
                       void** tables, uint64_t count, void* unused) {
  fprintf(script, "register %d\n", library);
}

static int initialize(rocprofiler_client_finalize_t finalize, void* unused) {
  const char* wanted =
      " HIP_RUNTIME_API CODE_OBJECT SCRATCH_MEMORY KERNEL_DISPATCH MEMORY_COPY MEMORY_ALLOCATION"
      " RCCL_API ROCDECODE_API ROCJPEG_API";
  rocprofiler_context_id_t context = {0};
  rocprofiler_create_context(&context);
  for (int kind = 1; kind < KIND(LAST); kind++) {
    const char* name;
    if (rocprofiler_query_callback_tracing_kind_name(kind, &name, NULL)) continue;
    fprintf(script, "kind %d %s\n", kind, name);
    if (strstr(wanted, name))
      rocprofiler_configure_callback_tracing_service(context, kind, NULL, 0, callback, NULL);
  }
  for (int kind = 1; kind < ROCPROFILER_BUFFER_TRACING_LAST; kind++) {
    const char* name;
    if (!rocprofiler_query_buffer_tracing_kind_name(kind, &name, NULL))
      fprintf(script, "buffer_kind %d %s\n", kind, name);
  }
  rocprofiler_query_available_agents(ROCPROFILER_AGENT_INFO_VERSION_0, agents,
                                     sizeof(rocprofiler_agent_v0_t), NULL);
  return rocprofiler_start_context(context);
}

static void finalize(void* unused) { fflush(script); }

static rocprofiler_tool_configure_result_t* configure(uint32_t version, const char* text,
                                                      uint32_t priority,
                                                      rocprofiler_client_id_t* client) {
  static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize};
  if (!getenv("CAPTURE") || !(script = fopen(getenv("CAPTURE"), "we"))) return NULL;
  client->name = "capture";
  fprintf(script, "version %u %zu\n", version, offsetof(rocprofiler_client_id_t, name));
  fprintf(script, "record %zu %zu %zu %zu %zu\n", sizeof(Record), offsetof(Record, kind),
          offsetof(Record, operation), offsetof(Record, phase), offsetof(Record, payload));
  int libraries = (ROCPROFILER_TABLE_LAST << 1) - 1;
  rocprofiler_at_intercept_table_registration(registered, libraries, NULL);
  return &result;
}

#ifdef FORCED
__attribute__((constructor)) static void force(void) { rocprofiler_force_configure(configure); }
#else
__typeof__(configure) rocprofiler_configure __attribute__((alias("configure")));
#endif
