@noinline function inner(x)
    for _ in 1:1_000_000
        x = sqrt(x) + 1
    end
    x
end

@noinline outer() = sum(inner(rand()) for _ in 1:100)

println(outer() > 0)
