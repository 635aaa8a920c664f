// Code objects: real AMDGPU ELF files, mapped but never relocated or run.
#pragma once
#include "memory.h"

namespace {
struct Reader {
  const char* data;
  size_t size;
  std::string uri;
  int fd;
};
struct Symbol {
  std::string name;
  char* address;
  uint32_t size;
  hsa_agent_t agent;
  bool kernel;
};
struct Loaded {
  Reader from;
  hsa_agent_t agent;
  char* base;
  uint64_t size;
};
struct Executable {
  std::list<Loaded> objects;
  std::list<Symbol> symbols;
};
Executable* exe(hsa_executable_t e) { return (Executable*)e.handle; }
hsa_status_t load(hsa_executable_t e, hsa_agent_t agent, hsa_code_object_reader_t reader,
                  const char*, hsa_loaded_code_object_t* out) {
  auto& r = *(Reader*)reader.handle;
  auto* h = (const Elf64_Ehdr*)r.data;
  if (r.size < sizeof *h || memcmp(h, ELFMAG, SELFMAG) || h->e_machine != EM_AMDGPU)
    return HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
  auto* ph = (const Elf64_Phdr*)(r.data + h->e_phoff);
  auto* sh = (const Elf64_Shdr*)(r.data + h->e_shoff);
  Loaded o{r, agent, nullptr, 0};
  for (auto* p = ph; p < ph + h->e_phnum; p++)
    if (p->p_type == PT_LOAD) o.size = std::max(o.size, p->p_vaddr + p->p_memsz);
  allocate({agent.handle * 16 + 4}, o.size, 0, (void**)&o.base);
  for (auto* p = ph; p < ph + h->e_phnum; p++)
    if (p->p_type == PT_LOAD) memcpy(o.base + p->p_vaddr, r.data + p->p_offset, p->p_filesz);
  for (auto* s = sh; s < sh + h->e_shnum; s++) {
    if (s->sh_type != SHT_DYNSYM) continue;
    for (auto *y = (const Elf64_Sym*)(r.data + s->sh_offset), *end = y + s->sh_size / sizeof *y;
         y < end; y++) {
      std::string name = r.data + sh[s->sh_link].sh_offset + y->st_name;
      if (ELF64_ST_TYPE(y->st_info) == STT_OBJECT && y->st_shndx)
        exe(e)->symbols.push_back({name, o.base + y->st_value, uint32_t(y->st_size), agent,
                                   name.size() > 3 && name.rfind(".kd") == name.size() - 3});
    }
  }
  exe(e)->objects.push_back(o);
  return out ? put(out, &exe(e)->objects.back()) : OK;
}
hsa_status_t symbol_info(hsa_executable_symbol_t handle, hsa_executable_symbol_info_t what,
                         void* o) {
  auto& s = *(Symbol*)handle.handle;
  auto* descriptor = (const uint32_t*)s.address;
#define SYM(key, v) U32(HSA_EXECUTABLE_SYMBOL_INFO_##key, v)
  switch (int(what)) {
    SYM(TYPE, s.kernel);
    SYM(NAME_LENGTH, s.name.size());
    SYM(VARIABLE_SIZE, s.size);
    SYM(KERNEL_KERNARG_SEGMENT_ALIGNMENT, 16);
    SYM(KERNEL_GROUP_SEGMENT_SIZE, descriptor[0]);
    SYM(KERNEL_PRIVATE_SEGMENT_SIZE, descriptor[1]);
    SYM(KERNEL_KERNARG_SEGMENT_SIZE, descriptor[2]);
    case HSA_EXECUTABLE_SYMBOL_INFO_NAME:
      memcpy(o, s.name.data(), s.name.size());
      return OK;
    case HSA_EXECUTABLE_SYMBOL_INFO_AGENT:
      return put(o, s.agent);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST:
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
      return put(o, false);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
      return put(o, s.address);
  }
  return unknown("symbol attribute", what);
}
hsa_status_t loaded_info(hsa_loaded_code_object_t handle,
                         hsa_ven_amd_loader_loaded_code_object_info_t what, void* o) {
  auto& c = *(Loaded*)handle.handle;
#define CO(key, v)                                       \
  case HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_##key: \
    return put(o, v)
  switch (int(what)) {
    CO(AGENT, c.agent);
    CO(LOAD_BASE, c.base);
    CO(LOAD_DELTA, c.base);
    CO(LOAD_SIZE, c.size);
    CO(URI_LENGTH, uint32_t(c.from.uri.size()));
    CO(CODE_OBJECT_STORAGE_TYPE, c.from.fd < 0 ? 2 : 1);
    CO(CODE_OBJECT_STORAGE_FILE, c.from.fd);
    CO(CODE_OBJECT_STORAGE_MEMORY_BASE, c.from.data);
    CO(CODE_OBJECT_STORAGE_MEMORY_SIZE, c.from.size);
    case HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI:
      memcpy(o, c.from.uri.data(), c.from.uri.size());
      return OK;
  }
  return unknown("code object attribute", what);
}
hsa_status_t extension_table(uint16_t id, uint16_t, size_t size, void* out) {
  if (id == HSA_EXTENSION_AMD_AQLPROFILE)
    return memset(out, 0, size), OK;  // aqlprofile asks for its own table, then ignores it
  if (id != HSA_EXTENSION_AMD_LOADER) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  hsa_ven_amd_loader_1_03_pfn_t t{};
  t.hsa_ven_amd_loader_query_host_address = [](auto device, auto host) {
    return put(host, device);
  };
  t.hsa_ven_amd_loader_loaded_code_object_get_info = loaded_info;
  t.hsa_ven_amd_loader_executable_iterate_loaded_code_objects = [](auto e, auto f, auto arg) {
    for (auto& o : exe(e)->objects)
      if (auto r = f(e, {uint64_t(&o)}, arg)) return r;
    return OK;
  };
  memcpy(out, &t, std::min(size, sizeof t));
  return OK;
}
}  // namespace
