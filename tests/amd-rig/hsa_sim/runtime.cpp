// A simulated libhsa-runtime64.so.1: one CPU agent and two gfx90a agents.
// It loads real AMDGPU code objects and consumes real AQL packets, but runs no GPU
// instruction: a kernel is a sleep of 20 us + 1 ns per work-item.
#include "../register.h"
#include "code_objects.h"
#include "visibility.h"

namespace {
hsa_status_t init() {
  static std::once_flag once;
  static thread_local bool inside;  // tools may call hsa_init from their own start-up
  if (!inside)
    std::call_once(once, [] {
      inside = true;
      std::thread([] {
        pthread_setname_np(pthread_self(), "sim-signals"), handler_thread();
      }).detach();
      register_table("hsa", [] { return 11800u; }, &T.root);
    });
  return OK;
}

template <class F>
struct Result;
template <class R, class... A>
struct Result<R (*)(A...)> {
  using type = R;
};
const bool filled = [] {
#define ENTRY(table, name)                                                     \
  T.table.name##_fn = [](auto...) {                                            \
    return (typename Result<decltype(T.table.name##_fn)>::type)unknown(#name); \
  };
#include "entries.inc"
#undef ENTRY
#define C(name) T.core.hsa_##name##_fn
#define X(name) T.amd_ext.hsa_amd_##name##_fn
  auto ok = [](auto...) { return OK; };
  C(init) = init, C(shut_down) = ok, C(system_get_info) = system_info,
  C(agent_get_info) = agent_info;
  C(system_get_major_extension_table) = extension_table;
  C(system_extension_supported) = [](auto id, auto, auto, auto out) {
    return put(out, id == HSA_EXTENSION_AMD_LOADER);
  };
  C(agent_extension_supported) = [](auto, auto, auto, auto, auto out) { return put(out, false); };
  C(status_string) = [](auto s, auto out) {
    return put(out, s ? "simulated HSA error" : "success");
  };
  C(iterate_agents) = iterate_agents;
  C(agent_iterate_isas) = [](auto a, auto f, auto arg) {
    return a.handle == CPU ? OK : f({1}, arg);
  };
  C(agent_iterate_regions) = ok;
  C(isa_get_info_alt) = [](auto, auto what, auto o) {
    return what == HSA_ISA_INFO_NAME_LENGTH ? put<uint32_t>(o, ISA.size() + 1)
           : what == HSA_ISA_INFO_NAME      ? text(o, ISA)
                                            : unknown("ISA attribute", what);
  };

  C(signal_create) = signal_create;
  X(signal_create) = [](auto v, auto n, auto a, auto, auto out) {
    return signal_create(v, n, a, out);
  };
  C(signal_destroy) = [](auto s) {
    Lock l(mu);
    unref(sig(s));
    return OK;
  };
  C(signal_load_relaxed) = C(signal_load_scacquire) = [](auto s) -> int64_t {
    return __atomic_load_n(&sig(s)->value, __ATOMIC_ACQUIRE);
  };
  C(signal_store_relaxed) = C(signal_store_screlease) = C(signal_silent_store_relaxed) =
      C(signal_silent_store_screlease) = store;
  C(signal_add_relaxed) = C(signal_add_screlease) = C(signal_add_scacquire) =
      C(signal_add_scacq_screl) = add;
  C(signal_subtract_relaxed) = C(signal_subtract_screlease) = C(signal_subtract_scacquire) =
      C(signal_subtract_scacq_screl) = [](auto s, auto v) { add(s, -v); };
  C(signal_wait_relaxed) = C(signal_wait_scacquire) = wait;
  X(signal_value_pointer) = [](auto s, auto out) { return put(out, &sig(s)->value); };
  X(signal_async_handler) = add_handler;

  C(queue_create) = X(queue_intercept_create) = queue_create;
  C(queue_destroy) = [](auto q) {  // the queue itself is leaked
    que(q)->scratch.release();
    return OK;
  };
  X(queue_intercept_register) = [](auto q, auto f, auto arg) {
    que(q)->intercept = f, que(q)->intercept_arg = arg;
    return OK;
  };
  C(queue_load_read_index_relaxed) = C(queue_load_read_index_scacquire) = [](auto q) -> uint64_t {
    return que(q)->read_dispatch_id;
  };
  C(queue_load_write_index_relaxed) = C(queue_load_write_index_scacquire) = [](auto q) -> uint64_t {
    return que(q)->write_dispatch_id;
  };
  C(queue_store_write_index_relaxed) =
      C(queue_store_write_index_screlease) = [](auto q, auto v) { que(q)->write_dispatch_id = v; };
  C(queue_add_write_index_relaxed) = C(queue_add_write_index_screlease) =
      C(queue_add_write_index_scacquire) =
          C(queue_add_write_index_scacq_screl) = [](auto q, auto n) -> uint64_t {
    return __atomic_fetch_add(&que(q)->write_dispatch_id, n, __ATOMIC_ACQ_REL);
  };
  X(queue_set_priority) = ok, X(queue_cu_set_mask) = ok, X(coherency_set_type) = ok;
  X(profiling_set_profiler_enabled) = ok, X(profiling_async_copy_enable) = ok;
  X(profiling_get_dispatch_time) = [](auto, auto s, auto out) {
    *out = {sig(s)->start_ts, sig(s)->end_ts};
    return OK;
  };
  X(profiling_get_async_copy_time) = [](auto s, auto out) {
    *out = {sig(s)->start_ts, sig(s)->end_ts};
    return OK;
  };

  X(agent_iterate_memory_pools) = [](auto a, auto f,
                                     auto arg) {  // coarse, fine, then kernarg or LDS
    for (int flags : {4, 2, a.handle == CPU ? 3 : 0})
      if (auto r = f({a.handle * 16 + flags}, arg)) return r;
    return OK;
  };
  X(agent_memory_pool_get_info) = [](auto a, auto p, auto what, auto o) {
    bool own = p.handle / 16 == a.handle;
    if (what == HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS)
      return put<uint32_t>(o, own ? 1 : a.handle == CPU ? 0 : 2);
    if (what == HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS) return put<uint32_t>(o, !own);
    return put(o, hsa_amd_memory_pool_link_info_t{0, 0, 0, 0, true, true, false,
                                                  HSA_AMD_LINK_INFO_TYPE_PCIE, 20});
  };
  X(memory_pool_get_info) = pool_info, X(memory_pool_allocate) = allocate,
  X(pointer_info) = pointer_info;
  X(memory_pool_free) = C(memory_free) = release;
  X(agents_allow_access) = ok, X(memory_unlock) = ok, C(memory_register) = ok,
  C(memory_deregister) = ok;
  X(memory_lock_to_pool) = [](auto p, auto, auto, auto, auto, auto, auto out) {
    return put(out, p);
  };
  X(memory_fill) = [](auto p, auto v, auto n) {
    std::fill_n((uint32_t*)p, n, v);
    return OK;
  };
  C(memory_copy) = [](auto to, auto from, auto n) {
    memmove(to, from, n);
    return OK;
  };
  X(memory_async_copy) = async_copy, X(memory_async_copy_rect) = async_copy_rect;
  X(memory_async_copy_on_engine) = [](auto to, auto a, auto from, auto b, auto n, auto count,
                                      auto after, auto done, auto, auto) {
    return async_copy(to, a, from, b, n, count, after, done);
  };
  X(memory_copy_engine_status) = [](auto, auto, auto out) { return put<uint32_t>(out, 3); };

  C(code_object_reader_create_from_memory) = [](auto p, auto n, auto out) {
    char uri[96];
    snprintf(uri, sizeof uri, "memory://%d#offset=%p&size=%zu", getpid(), p, n);
    return put(out, new Reader{(const char*)p, n, uri, -1});
  };
  C(code_object_reader_create_from_file) = [](auto fd, auto out) {
    struct stat st;
    char path[4096] = {};
    if (fstat(fd, &st) ||
        readlink(("/proc/self/fd/" + std::to_string(fd)).c_str(), path, sizeof path - 1) < 0)
      return HSA_STATUS_ERROR_INVALID_FILE;
    return put(out, new Reader{(const char*)mmap(0, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0),
                               size_t(st.st_size), std::string("file://") + path, fd});
  };
  C(code_object_reader_destroy) = [](auto r) {
    delete (Reader*)r.handle;
    return OK;
  };
  C(executable_create_alt) = [](auto, auto, auto, auto out) { return put(out, new Executable); };
  C(executable_destroy) = [](auto e) {
    for (auto& o : exe(e)->objects) release(o.base);
    delete exe(e);
    return OK;
  };
  C(executable_load_agent_code_object) = load, C(executable_freeze) = ok,
  C(executable_symbol_get_info) = symbol_info;
  C(executable_get_symbol_by_name) = [](auto e, auto name, auto a, auto out) {
    for (auto& s : exe(e)->symbols)
      if (s.name == name && (!a || a->handle == s.agent.handle)) return put(out, &s);
    return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
  };
  C(executable_iterate_symbols) = [](auto e, auto f, auto arg) {
    for (auto& s : exe(e)->symbols)
      if (auto r = f(e, {uint64_t(&s)}, arg)) return r;
    return OK;
  };
  C(executable_iterate_agent_symbols) = [](auto e, auto a, auto f, auto arg) {
    for (auto& s : exe(e)->symbols)
      if (s.agent.handle == a.handle)
        if (auto r = f(e, a, {uint64_t(&s)}, arg)) return r;
    return OK;
  };
  return true;
}();
}  // namespace

// The exports (x86-64): a jump through the table slot, leaving the arguments untouched.
#define ENTRY(table, name)                                                                  \
  extern "C" __attribute__((naked, visibility("default"))) void export_##name() asm(#name); \
  void export_##name() { asm("jmp *%0" ::"m"(T.table.name##_fn)); }
#include "entries.inc"
