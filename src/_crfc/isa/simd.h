/* The processor's instructions under portable names. No algorithm lives here.
 * simd.pxd says what each name means; the compiler's flags choose the branch. */
#ifndef CRFC_SIMD_H
#define CRFC_SIMD_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) || defined(_M_X64)
#define CRFC_X86
#include <immintrin.h>
#endif

/* ---- Vectors of floats ---- */

#if defined(CRFC_X86) && defined(__AVX512F__)
typedef __m512 vec;
#define LANES 16
#define X86(name) _mm512_##name##_ps
#define FIRST(n) ((__mmask16)((1u << (n)) - 1))
#define v_load_first(p, n) _mm512_maskz_loadu_ps(FIRST(n), p)
#define v_store_first(p, v, n) _mm512_mask_storeu_ps(p, FIRST(n), v)
#define v_load_low(p) _mm512_castpd_ps( \
    _mm512_insertf64x4(_mm512_setzero_pd(), _mm256_loadu_pd((const double *)(p)), 0))
#define v_fma _mm512_fmadd_ps
#define v_sum _mm512_reduce_add_ps
#define v_largest _mm512_reduce_max_ps
#define v_if_greater(a, b, x, y) _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_GT_OQ), y, x)
#define v_equal_bits(a, b) _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ)
#define v_bits_value(v) _mm512_cvtepi32_ps(_mm512_castps_si512(v))
#define v_to_exponent(v) _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(v), 23))
#define v_load_half(p) _mm512_castsi512_ps( \
    _mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)(p))), 16))
#define v_store_half(p, v) _mm256_storeu_si256( \
    (__m256i *)(p), _mm512_cvtepi32_epi16(_mm512_srli_epi32(_mm512_castps_si512(v), 16)))

#elif defined(CRFC_X86) && defined(__AVX2__)
typedef __m256 vec;
#define LANES 8
#define X86(name) _mm256_##name##_ps
#define FIRST(n) _mm256_cmpgt_epi32(_mm256_set1_epi32(n), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
#define FOLD(op, v) op(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1))
#define v_load_first(p, n) _mm256_maskload_ps(p, FIRST(n))
#define v_store_first(p, v, n) _mm256_maskstore_ps(p, FIRST(n), v)
#define v_fma _mm256_fmadd_ps
#define v_if_greater(a, b, x, y) _mm256_blendv_ps(y, x, _mm256_cmp_ps(a, b, _CMP_GT_OQ))
#define v_equal_bits(a, b) _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_EQ_OQ))
#define v_bits_value(v) _mm256_cvtepi32_ps(_mm256_castps_si256(v))
#define v_to_exponent(v) _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(v), 23))
#define v_load_half(p) _mm256_castsi256_ps( \
    _mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)(p))), 16))
static inline void v_store_half(uint16_t *p, vec v) {
    __m256i top = _mm256_srai_epi32(_mm256_castps_si256(v), 16);
    _mm_storeu_si128((__m128i *)p,
                     _mm_packs_epi32(_mm256_castsi256_si128(top), _mm256_extracti128_si256(top, 1)));
}

#elif defined(CRFC_X86)
typedef __m128 vec;
#define LANES 4
#define X86(name) _mm_##name##_ps
#define FOLD(op, v) (v)
#define v_fma(a, b, c) _mm_add_ps(_mm_mul_ps(a, b), c)
#define v_equal_bits(a, b) _mm_movemask_ps(_mm_cmpeq_ps(a, b))
#define v_bits_value(v) _mm_cvtepi32_ps(_mm_castps_si128(v))
#define v_to_exponent(v) _mm_castsi128_ps(_mm_slli_epi32(_mm_castps_si128(v), 23))
#define v_load_half(p) \
    _mm_castsi128_ps(_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadl_epi64((const __m128i *)(p))))
static inline void v_store_half(uint16_t *p, vec v) {
    __m128i top = _mm_srai_epi32(_mm_castps_si128(v), 16);
    _mm_storel_epi64((__m128i *)p, _mm_packs_epi32(top, top));
}
static inline vec v_if_greater(vec a, vec b, vec x, vec y) {
    vec mask = _mm_cmpgt_ps(a, b);
    return _mm_or_ps(_mm_and_ps(mask, x), _mm_andnot_ps(mask, y));
}

#elif defined(__aarch64__) || defined(_M_ARM64)
#include <arm_neon.h>
typedef float32x4_t vec;
#define LANES 4
#define v_load vld1q_f32
#define v_store vst1q_f32
#define v_splat vdupq_n_f32
#define v_add vaddq_f32
#define v_sub vsubq_f32
#define v_mul vmulq_f32
#define v_div vdivq_f32
#define v_sqrt vsqrtq_f32
#define v_max vmaxq_f32
#define v_min vminq_f32
#define v_fma(a, b, c) vfmaq_f32(c, a, b)
#define v_sum vaddvq_f32
#define v_largest vmaxvq_f32
#define v_if_greater(a, b, x, y) vbslq_f32(vcgtq_f32(a, b), x, y)
#define v_bits_value(v) vcvtq_f32_s32(vreinterpretq_s32_f32(v))
#define v_to_exponent(v) vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(v), 23))
#define v_load_half(p) vreinterpretq_f32_u32(vshll_n_u16(vld1_u16(p), 16))
#define v_store_half(p, v) vst1_u16(p, vshrn_n_u32(vreinterpretq_u32_f32(v), 16))
static inline unsigned v_equal_bits(vec a, vec b) {
    static const uint32_t bits[4] = {1, 2, 4, 8};
    return vaddvq_u32(vandq_u32(vceqq_f32(a, b), vld1q_u32(bits)));
}

#else /* any other processor: one lane */
typedef float vec;
typedef union { float number; uint32_t bits; } lane;
#define LANES 1
#define v_load(p) (*(p))
#define v_store(p, v) (*(p) = (v))
#define v_splat(x) ((float)(x))
#define v_add(a, b) ((a) + (b))
#define v_sub(a, b) ((a) - (b))
#define v_mul(a, b) ((a) * (b))
#define v_div(a, b) ((a) / (b))
#define v_sqrt sqrtf
#define v_max fmaxf
#define v_min fminf
#define v_fma(a, b, c) ((a) * (b) + (c))
#define v_sum(v) (v)
#define v_largest(v) (v)
#define v_if_greater(a, b, x, y) ((a) > (b) ? (x) : (y))
#define v_equal_bits(a, b) ((a) == (b))
#define v_bits_value(v) ((float)(int32_t)((lane){v}).bits)
#define v_to_exponent(v) (((lane){.bits = ((lane){v}).bits << 23}).number)
#define v_load_half(p) (((lane){.bits = (uint32_t)*(p) << 16}).number)
#define v_store_half(p, v) (*(p) = (uint16_t)(((lane){v}).bits >> 16))
#endif

#ifdef X86
#define v_load X86(loadu)
#define v_store X86(storeu)
#define v_splat X86(set1)
#define v_add X86(add)
#define v_sub X86(sub)
#define v_mul X86(mul)
#define v_div X86(div)
#define v_sqrt X86(sqrt)
#define v_max X86(max)
#define v_min X86(min)
#endif

#ifndef v_load_low
#define v_load_low v_load
#endif

#ifdef FOLD
#define REDUCTION(name, op) static inline float name(vec v) { \
    __m128 four = FOLD(op, v), two = op(four, _mm_movehl_ps(four, four)); \
    return _mm_cvtss_f32(op(two, _mm_shuffle_ps(two, two, 1))); }
REDUCTION(v_sum, _mm_add_ps)
REDUCTION(v_largest, _mm_max_ps)
#endif

#ifndef FIRST
static inline vec v_load_first(const float *p, int n) {
    float lanes[LANES];
    if (n == LANES) return v_load(p);
    for (int i = 0; i < LANES; i++) lanes[i] = i < n ? p[i] : 0.0f;
    return v_load(lanes);
}
static inline void v_store_first(float *p, vec v, int n) {
    float lanes[LANES];
    v_store(lanes, v);
    for (int i = 0; i < LANES; i++) if (i < n) p[i] = lanes[i];
}
#endif

/* ---- Single instructions that C has no operator for ---- */

#define touch(p) ((void)*(const volatile char *)(p))

#ifdef CRFC_X86
static inline unsigned flush_denormals(void) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | 0x8040);
    return mode;
}
#define restore_denormals _mm_setcsr
#define prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
#define spin_pause _mm_pause
#else
#define flush_denormals() 0u
#define restore_denormals(mode) ((void)(mode))
#define spin_pause() ((void)0)
#ifdef _MSC_VER
#define prefetch(p) __prefetch(p)
#else
#define prefetch(p) __builtin_prefetch(p)
#endif
#endif

#ifdef _MSC_VER
#include <intrin.h>
__declspec(dllimport) int __stdcall SwitchToThread(void);
#define yield_thread SwitchToThread
#define prefetch_to_write prefetch
#define multiply_high __umulh
#define atomic_add(p, n) _InterlockedExchangeAdd64(p, n)
#define atomic_read(p) _InterlockedOr64(p, 0)
static inline int lowest_bit(unsigned bits) {
    unsigned long index;
    _BitScanForward(&index, bits);
    return (int)index;
}
#else
#include <sched.h>
#define yield_thread sched_yield
#define prefetch_to_write(p) __builtin_prefetch(p, 1)
#define multiply_high(a, b) ((uint64_t)(((unsigned __int128)(a) * (b)) >> 64))
#define atomic_add(p, n) __atomic_fetch_add(p, n, __ATOMIC_ACQ_REL)
#define atomic_read(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define lowest_bit __builtin_ctz
#endif

/* ---- What the processor and the operating system support ---- */

#if !defined(CRFC_X86)
#define has_avx2() 0
#define has_avx512() 0
#elif defined(_MSC_VER)
static inline int has_avx2(void) {
    int basic[4], extended[4];
    const int fma_osxsave_avx = 1 << 12 | 1 << 27 | 1 << 28, bmi1_avx2_bmi2 = 1 << 3 | 1 << 5 | 1 << 8;
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    return (basic[2] & fma_osxsave_avx) == fma_osxsave_avx && (_xgetbv(0) & 6) == 6
        && (extended[1] & bmi1_avx2_bmi2) == bmi1_avx2_bmi2;
}
#define has_avx512() 0
#else
#define has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define has_avx512() (has_avx2() && __builtin_cpu_supports("avx512f"))
#endif

#endif
