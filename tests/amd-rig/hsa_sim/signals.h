// Signals. One lock and one condition variable serve everything; both are leaked, since they are
// used at exit.
#pragma once
#include "basics.h"

namespace {
struct Queue;
struct Signal : amd_signal_t {
  Queue* doorbell_of;
  int refs;
};
struct Handler {
  Signal* s;
  hsa_signal_condition_t c;
  int64_t v;
  hsa_amd_signal_handler f;
  void* arg;
};
auto& mu = *new std::mutex;
auto& cv = *new std::condition_variable;
auto& handlers = *new std::list<Handler>;
Signal* sig(hsa_signal_t s) { return (Signal*)s.handle; }
bool holds(int64_t a, int c, int64_t b) {
  return c == 0 ? a == b : c == 1 ? a != b : c == 2 ? a < b : a >= b;
}
hsa_status_t signal_create(int64_t v, uint32_t, const hsa_agent_t*, hsa_signal_t* out) {
  auto* s = new Signal{};
  s->kind = AMD_SIGNAL_KIND_USER, s->value = v, s->refs = 1;
  return put(out, s);
}
void unref(Signal* s) {
  if (--s->refs == 0) delete s;
}  // caller holds mu
void ring(Queue*, uint64_t);
void store(hsa_signal_t s, int64_t v) {
  if (sig(s)->doorbell_of) return ring(sig(s)->doorbell_of, v);
  Lock l(mu);
  sig(s)->value = v;
  cv.notify_all();
}
void add(hsa_signal_t s, int64_t v) {
  Lock l(mu);
  sig(s)->value += v;
  cv.notify_all();
}
int64_t wait(hsa_signal_t s, hsa_signal_condition_t c, int64_t v, uint64_t ns, hsa_wait_state_t) {
  Lock l(mu);
  auto ready = [&] { return holds(sig(s)->value, c, v); };
  if (ns > 1ull << 60)
    cv.wait(l, ready);
  else
    cv.wait_for(l, std::chrono::nanoseconds(ns), ready);
  return sig(s)->value;
}
void wait_zero(hsa_signal_t s) {
  if (s.handle) wait(s, HSA_SIGNAL_CONDITION_EQ, 0, ~0ull, {});
}
void complete(hsa_signal_t s, uint64_t start) {
  if (!s.handle) return;
  sig(s)->start_ts = start, sig(s)->end_ts = now();
  add(s, -1);
}
hsa_status_t add_handler(hsa_signal_t s, hsa_signal_condition_t c, int64_t v,
                         hsa_amd_signal_handler f, void* arg) {
  Lock l(mu);
  sig(s)->refs++;
  handlers.push_back({sig(s), c, v, f, arg});
  cv.notify_all();
  return OK;
}
// Waits while the thread of the signal handlers does the job.
void on_handler_thread(std::function<void()> job) {
  hsa_signal_t pending;
  signal_create(1, 0, nullptr, &pending);
  std::function<void()> run = [&] { job(), store(pending, 0); };
  auto handler = [](int64_t, void* run) { return (*(std::function<void()>*)run)(), false; };
  add_handler(pending, HSA_SIGNAL_CONDITION_EQ, 1, handler, &run);
  wait_zero(pending);
  Lock l(mu);
  unref(sig(pending));
}
void handler_thread() {
  for (Lock l(mu);;) {
    auto it = handlers.begin();
    while (it != handlers.end() && !holds(it->s->value, it->c, it->v)) ++it;
    if (it == handlers.end()) {
      cv.wait(l);
      continue;
    }
    Handler h = *it;
    int64_t v = h.s->value;
    handlers.erase(it);
    l.unlock();
    bool again = h.f(v, h.arg);
    l.lock();
    if (again)
      handlers.push_back(h);
    else
      unref(h.s);
  }
}
}  // namespace
