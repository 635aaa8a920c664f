// ROCR_VISIBLE_DEVICES: which GPUs the runtime shows, and in what order. They keep their node ids.
#pragma once
#include <strings.h>

#include <algorithm>
#include <sstream>

#include "agents.h"

namespace {
// The node that an index, or the start of exactly one UUID, names; 0 if there is none.
uint64_t gpu_named(const std::string& name) {
  if (strncasecmp(name.c_str(), "GPU-", 4)) {
    char* end;
    uint64_t index = strtol(name.c_str(), &end, 0);
    return !name.empty() && !*end && index < NODES - 1 ? index + 1 : 0;
  }
  std::vector<uint64_t> matches;
  for (uint64_t node = 1; node < NODES; node++)
    if (!strncasecmp(name.c_str(), uuid(node).c_str(), name.size())) matches.push_back(node);
  return matches.size() == 1 ? matches[0] : 0;
}

// The CPU comes first. The list ends at the first name that is wrong or repeated.
std::vector<uint64_t> visible_nodes() {
  const char* list = getenv("ROCR_VISIBLE_DEVICES");
  std::istringstream names(list ? list : "0,1");
  std::vector<uint64_t> nodes{0};
  for (std::string name; getline(names >> std::ws, name, ',');) {
    uint64_t node = gpu_named(name.erase(name.find_last_not_of(" \t") + 1));
    if (std::count(nodes.begin(), nodes.end(), node)) break;
    nodes.push_back(node);
  }
  return nodes;
}

hsa_status_t iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void*), void* argument) {
  static auto& nodes = *new auto(visible_nodes());
  for (uint64_t node : nodes)
    if (auto status = visit({CPU + node}, argument)) return status;
  return OK;
}
}  // namespace
