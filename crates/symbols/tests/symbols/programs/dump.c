// Does what the agent does: prints the mappings, registers and stack, in hexadecimal, and exits.
#define _GNU_SOURCE
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

static void print_bytes(const unsigned char* bytes, size_t size) {
  for (size_t i = 0; i < size; i++) printf("%02x", bytes[i]);
}

static void print_build_id(const unsigned char* notes, size_t size) {
  for (const unsigned char* end = notes + size; notes < end;) {
    const ElfW(Nhdr)* note = (const void*)notes;
    const unsigned char* contents = notes + sizeof *note + (note->n_namesz + 3) / 4 * 4;
    if (note->n_type == NT_GNU_BUILD_ID) print_bytes(contents, note->n_descsz);
    notes = contents + (note->n_descsz + 3) / 4 * 4;
  }
}

static int print_mapping(struct dl_phdr_info* info, size_t size, void* unused) {
  unsigned long start = -1, end = 0, bias = info->dlpi_addr;
  printf("map ");
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr)* segment = &info->dlpi_phdr[i];
    unsigned long address = bias + segment->p_vaddr;
    if (segment->p_type == PT_NOTE) print_build_id((void*)address, segment->p_memsz);
    if (segment->p_type != PT_LOAD) continue;
    if (address < start) start = address;
    end = address + segment->p_memsz;
  }
  const char* path = *info->dlpi_name ? info->dlpi_name : program_invocation_name;
  printf(" %lx %lx %lx %s\n", bias, start, end, path);
  return 0;
}

void dump(void) {
  static ucontext_t context;
  getcontext(&context);
#ifdef __x86_64__
  greg_t* saved = context.uc_mcontext.gregs;
  unsigned long pc = saved[REG_RIP], sp = saved[REG_RSP], fp = saved[REG_RBP], lr = 0;
#else
  mcontext_t* saved = &context.uc_mcontext;
  unsigned long pc = saved->regs[30], sp = saved->sp, fp = saved->regs[29], lr = pc;
#endif
  pthread_attr_t attributes;
  void* lowest;
  size_t size;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &lowest, &size);
  printf("stack %lx %lx %lx %lx ", pc, sp, fp, lr);
  print_bytes((void*)sp, (unsigned long)lowest + size - sp);
  printf("\n");
  dl_iterate_phdr(print_mapping, NULL);
  fflush(stdout);
  _exit(0);
}
