# Usage: julia markers.jl ROCTX HIP SUBPROCESS... Makes ranges through ccall, around a subprocess
# and a call of HIP.
const roctx, hip = ARGS[1], ARGS[2]

function marked(work, name)
    ccall((:roctxRangePushA, roctx), Cint, (Cstring,), name)
    work()
    ccall((:roctxRangePop, roctx), Cint, ())
end

marked("script") do
    foreach(_ -> marked(() -> nothing, "step"), 1:100)
    marked(() -> run(Cmd(ARGS[3:end])), "subprocess")
    @assert ccall((:hipMalloc, hip), Cint, (Ref{Ptr{Cvoid}}, Csize_t), Ref(C_NULL), 4096) == 0
end
ccall((:roctxMarkA, roctx), Cvoid, (Cstring,), "done")
