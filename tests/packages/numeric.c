#include "numeric.h"
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const double GRAVITY = 9.81;
static const double table[4] = {1.0, -2.0, 3.0};
static double weights[2][2] = {{1, 2}, {3}};

static double square(double x) { return x * x; }

double dot(const double *a, const double *b, size_t n) {
  double s = 0;
  for (const double *end = a + n; a < end;) s += *a++ * *b++;
  return s;
}

double polynomial(double x, Mode mode) {
  double r = 1;
  switch (mode) {
  case CUBE: r *= x;
  case SQUARE: r *= square(x); break;
  default: r = x;
  }
  for (int i = 0; i < 4; ++i) {
    if (i == 1) continue;
    r += table[i] * pow(x, i) * weights[i / 2][i % 2];
  }
  return isnan(r) ? 0 : GAIN * r + dot(table, table, sizeof table / sizeof *table);
}

void sine_cosine(double x, double *sine, double *cosine) {
  *sine = sin(x);
  if (cosine) cosine[0] = cos(x);
}

double determinant(const struct Affine *a) {
  return a->m[0][0] * a->m[1][1] - a->m[0][1] * a->m[1][0] + a->shift.x * a->count +
         dot(a->m[0], a->m[1], 2);
}

double scratch(double x, int n) {
  assert(n > 0);
  double *w = malloc(n * sizeof *w), t[2][3] = {{x}, {1, x}}, s;
  Vec v = {0};
  memset(w, 0, n * sizeof(double));
  int k = 0, exponent;
  do w[k] += x * k; while (++k < n && !(k > 100));
  memcpy(t[0] + 1, w + 1, 2 * sizeof(double));
  sine_cosine(x, &s, &v.y);
  double r = dot(w, w, n) + t[0][2] * t[1][1] + s * v.y + frexp(x, &exponent) + exponent + M_PI;
  free(w);
  return r;
}

double jumps(double x) {
  int turns = 0;
again:
  if (x > 5) goto out;
  x = x * x + 1;
  if (turns++ < 3) goto again;
out:
  return x * turns;
}

double integers(double x, unsigned char byte, bool flag) {
  unsigned wrapped = 0u - 1;
  byte += 200;
  int bits = (-7 / 2) * (-7 % 2) + (1 << 4 | 3) + (~5 & 0xF) + (wrapped >> 30) + (byte < 100);
  return x * (bits + byte + flag + (int)-2.9 + 'a') + (float)0.1;
}

double applied(double (*f)(double), double x) { return f(x) * (*f)(2); }

// libm has a function of this name.
double y1(double x) { return applied(square, x); }

struct Spring { char name; double k, *rest; };

Spring *spring_new(double k) {
  Spring *spring = calloc(1, sizeof(Spring));
  spring->k = k * sizeof *spring;
  *(spring->rest = malloc(sizeof(double))) = 0.5;
  return spring;
}

static double energy(const void *context, double x) {
  const Spring *spring = context;
  return spring->k * square(x - *spring->rest);
}

double spring_energy(const Spring *spring, double x) { return energy(spring, x); }

void spring_free(Spring *spring) {
  free(spring->rest);
  free(spring);
}

double stacked(double x, int n) {
  double powers[n + 1][2];
  for (int i = 0; i <= n; i++) powers[i][1] = i ? powers[i - 1][1] * x : 1;
  return powers[n][1] + sum((Vec){x, x}, (Vec){1, 2}).y;
}

double punned(double x) {
  return x + *(long *)&x;
}

double variadic(double x) {
  if (x < 0) printf("negative\n");
  return 2 * x;
}
