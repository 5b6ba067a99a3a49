/* Built twice, as the units FIRST and SECOND, which both include every model. cases.h holds the
 * rows and Python's answers, and EACH_MODEL. The exit status is 0 if every answer is right. */
#include "cases.h"

#ifdef __cplusplus
extern "C"
#endif
int32_t checked_call(const int16_t x[], int32_t (*predict)(const int16_t x[]));
int first_unit(void);
int second_unit(void);

static volatile uint32_t seed = 12345U;

/* The values a to h outlive the direct call, so a compiler that wrongly believes a register to
 * survive it loses one of them. The address is volatile to hide its alignment. */
#define CHECK(name, NAME) \
    for (int row = 0; row < 2 * ROWS; row++) { \
        union { int32_t word; int16_t halves[NAME##_N_INPUTS + 1]; } copy; \
        volatile int16_t *volatile x = &copy.halves[row & 1]; \
        const int32_t wanted = name##_answers[row >> 1]; \
        for (int j = 0; j < NAME##_N_INPUTS; j++) { x[j] = name##_rows[row >> 1][j]; } \
        const uint32_t a = seed, b = seed, c = seed, d = seed; \
        const uint32_t e = seed, f = seed, g = seed, h = seed; \
        wrong |= name##_predict((const int16_t *)x) != wanted; \
        wrong |= (a != seed) | (b != seed) | (c != seed) | (d != seed); \
        wrong |= (e != seed) | (f != seed) | (g != seed) | (h != seed); \
        wrong |= checked_call((const int16_t *)x, name##_predict) != wanted; \
    }

#if defined(FIRST)
int main(void)
{
    return first_unit() | second_unit();
}

int first_unit(void)
#else
int second_unit(void)
#endif
{
    int wrong = 0;
    EACH_MODEL(CHECK)
    return wrong;
}
