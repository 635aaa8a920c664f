// The code that is copied into a process. It needs no tracer to find its way back, so the recorder
// lets go of the thread before it runs, and may die at any moment.
.pushsection .rodata.spanwise_stub, "a"
.globl spanwise_stub, spanwise_stub_functions
.hidden spanwise_stub, spanwise_stub_functions
.set .Lstack_bytes, 256 << 10
// The state of x87, SSE, AVX, AVX-512 and APX.
.set .Lvector_state, 0x800e7
// The gate is a page of code, and then a page with these two words.
.set .Lpage, 4096
.set .Lclosed_in, .Lpage
.set .Lforks, .Lpage + 4

// A borrowed thread starts a new one. Its stack has the address to go on at, and then its red zone.
spanwise_stub:
    pushfq
    .irp saved, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx, rbp, r12
    push \saved
    .endr
    cld
    // Both threads block all signals but glibc's own two, without which setuid would hang.
    mov rax, ~(3 << 31)
    push rax
    mov rbp, rsp
    call .Lswap_masks
    // The thread's own stack may be a small one, such as a coroutine's.
    mov esi, .Lstack_bytes
    call .Lmap_private
    js 2f
    mov eax, .Lvector_state
    xor edx, edx
    xsave64 [rbx]
    lea rsp, [rbx + .Lstack_bytes - 16]
    call [rip + .Lerrno_location]
    mov r12, rax
    mov eax, [rax]
    mov [rsp + 8], eax
    mov rdi, rsp
    xor esi, esi
    lea rdx, [rip + .Lthread]
    xor ecx, ecx
    call [rip + .Lpthread_create]
    test eax, eax
    jnz 1f
    mov rdi, [rsp]
    call [rip + .Lpthread_detach]
1:  mov eax, [rsp + 8]
    mov [r12], eax
    mov eax, .Lvector_state
    xor edx, edx
    xrstor64 [rbx]
    mov rsp, rbp
    mov esi, .Lstack_bytes
    call .Lunmap
2:  call .Lswap_masks
    pop rax
    .irp saved, r12, rbp, rbx, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop \saved
    .endr
    popfq
    ret {red_zone}

// The new thread. It holds no lock, so it can wait for the loader's and for malloc's like any other.
.Lthread:
    push rbx
    push rbp
    push 1000000            // a timespec of 1 ms
    push 0
    push 10000              // the naps that are left
    lea rdi, [rip + .Lname]
    mov esi, 3              // MFD_CLOEXEC | MFD_ALLOW_SEALING
    mov eax, 319            // memfd_create
    syscall
    mov ebp, eax
    test eax, eax
    js 7f
3:  dec dword ptr [rsp]
    jz 6f
    lea rdi, [rsp + 8]
    xor esi, esi
    mov eax, 35             // nanosleep
    syscall
    mov edi, ebp
    mov esi, 1034           // F_GET_SEALS
    mov eax, 72             // fcntl
    syscall
    // The program has closed it.
    test eax, eax
    js 7f
    test al, 1              // F_SEAL_SEAL
    jz 3b
    mov esi, {note_bytes}
    mov r10d, 1             // MAP_SHARED
    mov r8d, ebp
    mov r9d, {note_offset}
    call .Lmap
    js 6f
    and qword ptr [rsp], 0  // now the gate, if there is one
    mov rax, [rbx + {entry}]
    test rax, rax
    jnz 4f
    call .Lclose_gate
    mov [rsp], rax
    lea rdi, [rbx + {agent_path}]
    mov esi, 2              // RTLD_NOW
    call [rip + .Ldlopen]
    test rax, rax
    jz 4f
    mov rdi, rax
    lea rsi, [rbx + {entry_name}]
    call [rip + .Ldlsym]
4:  mov rdx, [rsp]
    test rdx, rdx
    jz 9f
    and dword ptr [rdx + .Lclosed_in], 0
    add rdx, .Lforks
9:  test rax, rax
    jz 5f
    mov rdi, rbx
    mov esi, ebp
    add rsp, 24
    pop rbp
    pop rbx
    jmp rax
5:  call [rip + .Ldlerror]
    mov rsi, rax
    lea rdi, [rbx + {error}]
    mov ecx, {error_bytes}
8:  lodsb
    stosb
    test al, al
    loopnz 8b
    mov dword ptr [rbx + {state}], {failed}
    mov esi, {note_bytes}
    call .Lunmap
6:  mov edi, ebp
    mov eax, 3              // close
    syscall
7:  add rsp, 24
    pop rbp
    pop rbx
    ret

// Holds forks up, since a child would inherit a loader that is halfway through our dlopen. Returns the
// gate, or zero if it cannot be made. Its code is a copy: libc keeps it for good, and the next attach
// may overwrite this stub.
.Lclose_gate:
    push rbx
    mov esi, 2 * .Lpage
    call .Lmap_private
    js 2f
    mov rdi, rbx
    lea rsi, [rip + .Lbefore_fork]
    mov ecx, offset .Lgate_bytes
    rep movsb
    mov rdi, rbx
    mov esi, .Lpage
    mov edx, 5              // PROT_READ | PROT_EXEC
    mov eax, 10             // mprotect
    syscall
    test eax, eax
    js 2f
    mov eax, 39             // getpid
    syscall
    mov [rbx + .Lclosed_in], eax
    mov esi, offset .Lafter_fork
    add rsi, rbx
    xor edx, edx
    xor ecx, ecx
    call [rip + .Lregister_atfork]
    mov rax, rbx
    pop rbx
    ret
2:  xor eax, eax
    pop rbx
    ret

// It waits for a second at most: the dlopen may in turn be waiting for the thread that forks.
.Lbefore_fork:
    lock inc dword ptr [rip + .Lbefore_fork + .Lforks]
    push 1000000            // a timespec of 1 ms
    push 0
    push 1000               // the naps that are left
2:  mov eax, 39             // getpid
    syscall
    cmp eax, [rip + .Lbefore_fork + .Lclosed_in]
    jne 3f
    lea rdi, [rsp + 8]
    xor esi, esi
    mov eax, 35             // nanosleep
    syscall
    dec dword ptr [rsp]
    jnz 2b
3:  add rsp, 24
    ret
.set .Lafter_fork, . - .Lbefore_fork
    lock dec dword ptr [rip + .Lbefore_fork + .Lforks]
    ret
.set .Lgate_bytes, . - .Lbefore_fork

// Exchanges the thread's signal mask with the one at rbp.
.Lswap_masks:
    mov edi, 2              // SIG_SETMASK
    mov rsi, rbp
    mov rdx, rbp
    mov r10d, 8
    mov eax, 14             // rt_sigprocmask
    syscall
    ret

// Maps writable memory. Returns it in rbx, with the sign flag set if that failed.
.Lmap_private:
    mov r10d, 0x22          // MAP_PRIVATE | MAP_ANONYMOUS
    or r8, -1
    xor r9d, r9d
.Lmap:
    xor edi, edi
    mov edx, 3              // PROT_READ | PROT_WRITE
    mov eax, 9              // mmap
    syscall
    mov rbx, rax
    test rax, rax
    ret

.Lunmap:
    mov rdi, rbx
    mov eax, 11             // munmap
    syscall
    ret

.Lname:
    .asciz "spanwise-attach"

spanwise_stub_functions:
    .irp function, errno_location, pthread_create, pthread_detach, register_atfork, dlopen, dlsym, dlerror
.L\function:
    .quad 0
    .endr
.popsection
