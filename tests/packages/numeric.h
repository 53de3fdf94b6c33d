#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SCALE 2.5
typedef double real;
typedef struct { real x, y; } Vec;
struct Affine { double m[2][2]; Vec shift; int64_t count; };
typedef enum { LINEAR, SQUARE = 4, CUBE } Mode;
enum { SEVEN = 7 };
extern const double GRAVITY;

static inline double grow(double x) { return __builtin_exp(x) * 1; }
static inline Vec sum(Vec a, Vec b) { return (Vec){a.x + b.x, .y = a.y + b.y}; }
double dot(const double *a, const double *b, size_t n);
double polynomial(double x, Mode mode);
void sine_cosine(double x, double *sine, double *cosine);
double determinant(const struct Affine *a);
double scratch(double x, int n);
double jumps(double x);
double integers(double x, unsigned char byte, bool flag);
double applied(double (*f)(double), double x);
double y1(double x);
typedef struct Spring Spring;
Spring *spring_new(double k);
double spring_energy(const Spring *spring, double x);
void spring_free(Spring *spring);
double stacked(double x, int n);
double punned(double x);
double variadic(double x);
