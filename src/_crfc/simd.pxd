# The vocabulary of isa/simd.h. Loads and stores need no alignment.

from libc.stdint cimport int64_t, uint16_t, uint64_t


cdef extern from "simd.h" nogil:
    ctypedef struct vec:
        pass

    enum:
        LANES

    vec v_load(const float* source)
    void v_store(float* target, vec v)
    vec v_load_low(const float* source)  # the upper half of the lanes may load as zero
    # Touch only the first `count` <= LANES floats; the other lanes load as zero.
    vec v_load_first(const float* source, int count)
    void v_store_first(float* target, vec v, int count)
    # bfloat16, the upper half of a float. Storing truncates.
    vec v_load_half(const uint16_t* source)
    void v_store_half(uint16_t* target, vec v)

    vec v_splat(float x)
    vec v_add(vec a, vec b)
    vec v_sub(vec a, vec b)
    vec v_mul(vec a, vec b)
    vec v_div(vec a, vec b)
    vec v_sqrt(vec a)
    vec v_max(vec a, vec b)
    vec v_min(vec a, vec b)
    vec v_fma(vec a, vec b, vec c)  # a * b + c
    vec v_if_greater(vec a, vec b, vec x, vec y)  # x if a > b else y
    vec v_bits_value(vec v)  # the bits read as an integer
    vec v_to_exponent(vec v)  # the bits shifted left by 23
    float v_sum(vec v)
    float v_largest(vec v)
    unsigned v_equal_bits(vec a, vec b)  # bit i is set where lane i is equal

    # Denormals cost a hundred cycles each on some x86 processors. The mode is per thread.
    unsigned flush_denormals()
    void restore_denormals(unsigned mode)

    void prefetch(const void* address)
    void prefetch_to_write(const void* address)
    void touch(const void* address)  # a load whose value is not used
    int lowest_bit(unsigned bits)
    uint64_t multiply_high(uint64_t a, uint64_t b)
    int64_t atomic_add(int64_t* counter, int64_t amount)  # returns the old value
    int64_t atomic_read(int64_t* counter)
    void spin_pause()
    int yield_thread()

    bint has_avx2()
    bint has_avx512()
